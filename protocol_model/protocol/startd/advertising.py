"""What a slot says of itself. (Resource.cpp: publish; Reqexp.cpp: publish_requirements)"""

from protocol_model.protocol import (
    claim_ids,
    concurrency_limits,
    consumption,
    machine,
    policy,
    slot,
)
from protocol_model.protocol.ads import Ad
from protocol_model.protocol.child_lists import Child
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import Retirement, State
from protocol_model.spec import Expr, Truth, holds, ite, rule


@rule
def is_available(s: Expr) -> Truth:
    """Whether Requirements is START, rather than plain false."""
    return state_allows_matches(s) and machine.takes_jobs(s)


def state_allows_matches(s: Expr) -> Expr:
    return slot.state[s].among(State.OWNER, State.UNCLAIMED, State.CLAIMED, State.DRAINED)


@rule
def claim_to_beat(s: Expr) -> tuple[Expr, Expr]:
    """The job and rank of the pending claim, else of the current one."""
    pending = slot.pending[s]
    rank = ite(pending, slot.pending_rank[s], slot.current_rank[s])
    return ite(pending, pending, slot.client[s]), rank


@rule
def ad_of(s: Expr) -> Ad:
    """The update that the slot would send now."""
    available = holds(lambda: is_available(s))
    job, rank = claim_to_beat(s)
    offer = Ad(
        available=True,
        user=policy.submitter[job],
        rank=rank,
        retirement_left=retirement.left(s) != Retirement.OVER,
        cpus=slot.cpus[s],
        same_claim=slot.state[s] == State.CLAIMED,
    )
    # Nothing reads the details of an ad that cannot match, so leaving them out saves states.
    ad = offer.only_if(available)._replace(state=slot.state[s], claim_id=claim_ids.advertised(s))
    return concurrency_limits.publish(s, consumption.publish(s, ad)).only_if(
        slot.state[s] != State.ABSENT
    )


@rule
def entry_of(d: Expr) -> Child:
    """What its parent would list of a slot now. (Resource.cpp: publishDynamicChildSummaries)"""
    preemptible = holds(
        lambda: slot.state[d] == State.CLAIMED and retirement.left(d) == Retirement.OVER
    )
    entry = Child(preemptible=True, rank=slot.current_rank[d], cpus=slot.cpus[d], same_claim=True)
    entry = entry.only_if(preemptible)._replace(claim_id=claim_ids.advertised(d))
    return entry.only_if(slot.state[d] != State.ABSENT)
