"""Which dynamic slots the negotiator may preempt together, to make room on their parent.

A victim's rank, size, state, retirement time and claim id come from the lists in its parent's ads.
Its own ad is read only for a preemption by priority. (matchmaker.cpp: pslotMultiMatch)
"""

from collections.abc import Callable

from protocol_model.protocol import policy, slot
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.child_lists import fetched as listed
from protocol_model.protocol.vocabulary import Layout, Slot
from protocol_model.spec import Expr, Truth, rule, total


@rule
def is_left_to_parent(d: Expr) -> Truth:
    """With ALLOW_PSLOT_PREEMPTION, no job is matched to a dynamic slot itself."""
    return policy.pool().preempts_dynamic_slots and policy.is_kind(d, Layout.DYNAMIC)


@rule
def lacks_room(s: Expr, job: Expr) -> Truth:
    """The negotiator tries to make room for a job that does not fit. (matchmakingAlgorithm)"""
    pool = policy.pool()
    return (
        pool.preempts_dynamic_slots
        and pool.considers_preemption
        and policy.is_kind(s, Layout.PARTITIONABLE)
        and fetched.available[s]
        and not slot.fits(s, job, fetched.cpus[s])
    )


@rule
def is_in_walk(d: Expr, s: Expr) -> Truth:
    """The negotiator looks at the slot's claimed children that have no retirement time left."""
    return slot.is_cut_from(d, s) and listed.preemptible[d]


@rule
def may_yield(d: Expr, job: Expr, rank: Expr) -> Truth:
    """A lower rank yields, or another user's equal one if PREEMPTION_REQUIREMENTS may allow it."""
    user = fetched.user[d]
    return listed.rank[d] < rank or (
        listed.rank[d] == rank
        and _has_own_ad(d)
        and user != policy.submitter[job]
        and not policy.PREEMPTION_REQUIREMENTS.surely_not(d, job, user)
    )


def _has_own_ad(d: Expr) -> Truth:
    """The ad of a slot that had this one's place earlier is never taken for its own."""
    return fetched.user[d] and (fetched.same_claim[d] or not listed.same_claim[d])


def would_fit(s: Expr, job: Expr, yields: Callable[[Expr], Truth]) -> Truth:
    freed = total(Slot, lambda d: listed.cpus[d] if is_in_walk(d, s) and yields(d) else 0)
    return slot.fits(s, job, fetched.cpus[s] + freed)


def must_make_room(s: Expr, job: Expr) -> Truth:
    """Rank alone makes room, whatever the free choices and the priorities are."""
    rank = policy.least_rank[policy.slot_type[s], job]
    return lacks_room(s, job) and would_fit(s, job, lambda d: listed.rank[d] < rank)
