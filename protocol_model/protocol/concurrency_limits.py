"""Concurrency limits: what a job names, and what a slot's claims advertise of it."""

from protocol_model.history import changes
from protocol_model.protocol import policy, slot
from protocol_model.protocol.ads import Ad
from protocol_model.protocol.vocabulary import STARTD, Limit, LimitList, Slot
from protocol_model.spec import Expr, Truth, Variable, forall, ite, rule, total

LIMITS_ARE_AN_EXPRESSION = "ConcurrencyLimits is an expression"

of_claim = Variable("slot.limits", LimitList, Slot, owner=STARTD)
"""The ConcurrencyLimits of the request that the current claim was granted to."""
of_pending_claim = Variable("slot.pending_limits", LimitList, Slot, owner=STARTD)
"""Those of the pending claim."""


def are_in_force() -> bool:
    return bool(policy.pool().concurrency_limits)


def of_job(j: Expr) -> Expr:
    return policy.limits[policy.autocluster[j]]


@rule
def load_request_info(s: Expr, job: Expr) -> None:
    """A claim keeps the limits of its request, whatever it runs later. (claim.cpp)"""
    of_claim[s] = _or_else(policy.limits[job], of_pending_claim[s])


@rule
def load_preempting_request_info(s: Expr, job: Expr) -> None:
    """For a job that names no limits, the startd finds those in its own ad. (claim.cpp)"""
    inherits = policy.release_has(changes.LIMITS_ARE_EVALUATED)
    own = policy.limits[job]
    of_pending_claim[s] = _or_else(own, of_claim[s]) if inherits else own


def _or_else(limits: Expr, others: Expr) -> Expr:
    return ite(limits, limits, others)


@rule
def publish(s: Expr, ad: Ad) -> Ad:
    """The slot adds to its ad what the accountant reads of its claims. (claim.cpp: publish)"""
    if not are_in_force():
        return ad
    return ad._replace(
        holder=policy.submitter[slot.client[s]],
        limits=of_claim[s],
        preempting_limits=of_pending_claim[s],
    )


def unpublish(ad: Ad) -> Ad:
    return ad._replace(holder=None, limits=None, preempting_limits=None)


def held_by_claims(limit: Expr) -> Expr:
    """How much of the limit the jobs of all current and pending claims name."""

    def held(s: Expr) -> Expr:
        current = policy.increment[policy.limits[slot.client[s]], limit]
        pending = policy.increment[policy.limits[slot.pending[s]], limit]
        return ite(slot.has_claim(s), current + pending, 0)

    return total(Slot, held)


def leave_room_for(j: Expr) -> Truth:
    """Whether the job would truly stay within its limits, whatever the accountant believes."""

    def has_room(limit: Expr) -> Truth:
        needed = policy.increment[of_job(j), limit]
        return needed == 0 or held_by_claims(limit) + needed <= policy.limit_max[limit]

    return not are_in_force() or forall(Limit, has_room)
