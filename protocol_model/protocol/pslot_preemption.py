"""The negotiator's walk through a partitionable slot's children, for a job that does not fit.

It takes a step for each victim, and nothing else happens meanwhile. A walk that would not free
enough changes nothing, and is left out.
"""

from protocol_model.protocol import accountant, match_record, negotiator, policy, schedd, victims
from protocol_model.protocol.ads import Ad, fetched
from protocol_model.protocol.child_lists import fetched as listed
from protocol_model.protocol.match_record import Victim
from protocol_model.protocol.vocabulary import NEGOTIATOR, Approval, CycleStep, Job, Rank, Slot
from protocol_model.spec import (
    Expr,
    Fairness,
    Field,
    Record,
    Records,
    Truth,
    action,
    exists,
    holds,
    ite,
    require,
    rule,
    tell,
)


class Walk(Record):
    job = Field(Job)
    rank = Field(Rank)
    """The partitionable slot's RANK of the job."""


walks = Records("negotiator.walk", Walk, Slot, owner=NEGOTIATOR)
"""The job that the negotiator is making room for on each slot."""


@action(Slot, Job, by=NEGOTIATOR, fair=Fairness.WEAK, fair_per=[])
def walk_begins(s: Expr, j: Expr) -> None:
    """The negotiator sets out to make room for a job. (matchmaker.cpp: pslotMultiMatch)"""
    job = policy.autocluster[j]
    require(victims.lacks_room(s, job), negotiator.phase.value == CycleStep.MATCHING)
    require(schedd.asks_for_match(j), accountant.permits(j))
    require(policy.START(s, job), policy.REQUIREMENTS(s, job))
    rank = policy.rank_of(s, job)
    require(victims.would_fit(s, job, lambda d: victims.may_yield(d, job, rank)))
    tell(f"Job {j} does not fit {s}, so the negotiator looks for dynamic slots to preempt.")
    walks[s] = Walk(job=j, rank=rank)


@action(Slot, Job, Slot, by=NEGOTIATOR, fair=Fairness.WEAK, fair_per=[], urgent=True)
def victim_is_picked(s: Expr, j: Expr, d: Expr) -> None:
    """The negotiator counts in a slot of the lowest rank. (matchmaker.cpp: pslotMultiMatch)

    It makes the match as soon as the job fits.
    """
    require(walks.job[s] == j)
    job, rank = policy.autocluster[j], walks.rank[s]

    def yields(child: Expr) -> Truth:
        return victims.is_in_walk(child, s) and victims.may_yield(child, job, rank)

    require(holds(lambda: yields(d)))
    require(not exists(Slot, lambda other: yields(other) and listed.rank[other] < listed.rank[d]))
    approval = Approval.RANK if listed.rank[d] < rank else Approval.PRIORITY
    tell(f"The negotiator picks {d}, as {approval.value}.")
    room, needed = fetched.cpus[s] + listed.cpus[d], policy.request_cpus[job]
    fetched.cpus[s] = ite(room < needed, room, needed)
    name_victim(s, j, d, approval)
    if room >= needed:
        walks.reset(s)
        negotiator.make_match(s, j, approval)
        if not match_record.request.holds(j):
            match_record.forget_victims(j)


@rule
def name_victim(s: Expr, j: Expr, d: Expr, approval: Approval) -> None:
    """The match names each dynamic slot whose resources were counted, and no other."""
    match_record.victims[j, d] = as_victim(d, approval)
    fetched[d] = Ad()
    listed.reset(d)


def as_victim(d: Expr, approval: Approval) -> Victim:
    ad = listed[d]
    return Victim(
        approval=approval, claim_id=ad.claim_id, ad_rank=ad.rank, same_claim=ad.same_claim
    )
