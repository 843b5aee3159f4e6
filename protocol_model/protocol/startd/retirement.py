"""When a claim is in retirement, and when that retirement has expired."""

from protocol_model.protocol import machine, policy, slot
from protocol_model.protocol.pool import Answer
from protocol_model.protocol.vocabulary import (
    STARTD,
    Activity,
    Cause,
    HowFast,
    Retirement,
    Slot,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    choose,
    holds,
    ite,
    require,
    rule,
    tell,
)

HAS_RETIREMENT_LEFT = "the job has retirement time left"
OUTLASTS_VACATE_TIME = "the retirement time left is longer than the vacate time"


@rule
def in_retirement(s: Expr) -> Expr:
    """A claim is pending, or the startd wants the job gone. (Resource.cpp: inRetirement)"""
    return holds(
        lambda: slot.pending[s] or machine.is_draining(s) or slot.must_retire_for[s] != Cause.NONE
    )


@rule
def retires_at_once(s: Expr) -> Truth:
    """Whether a slot that enters Busy goes on to Retiring."""
    return in_retirement(s) and not slot.accepted_while_draining[s]


def _retires_peacefully(s: Expr) -> Truth:
    return machine.shutdown[machine.of(s)] == HowFast.PEACEFUL and slot.has_starter[s]


@rule
def left(s: Expr) -> Expr:
    """The job's retirement time, as the startd reckons it. (evalRetirementRemaining)"""
    peaceful = holds(lambda: _retires_peacefully(s))
    usual = ite(machine.retirement_is_zero[machine.of(s)], Retirement.OVER, slot.retirement[s])
    return ite(peaceful, Retirement.PROTECTED, usual)


@rule
def drain_may_last(s: Expr, *how_long: Retirement) -> Truth:
    """A graceful drain waits for the jobs from before it. (gracefulDrainingTimeRemaining)"""

    def is_waited_for(other: Expr) -> Truth:
        return left(other).among(*how_long) and not slot.accepted_while_draining[other]

    is_graceful = machine.drain[machine.of(s)] == HowFast.GRACEFUL
    return holds(lambda: is_graceful and machine.any_slot(s, is_waited_for))


def cause(s: Expr) -> Expr:
    """Why a claim in retirement is so."""
    outranked = slot.pending_rank[s] > slot.current_rank[s]
    reversible = ite(slot.pending[s], ite(outranked, Cause.RANK, Cause.USER_PRIORITY), Cause.DRAIN)
    return ite(slot.must_retire_for[s] == Cause.NONE, reversible, slot.must_retire_for[s])


@rule
def has_expired(s: Expr) -> Truth:
    """No more retirement time is left than the vacate time. (Resource.cpp: retirementExpired)"""
    if _peace_is_cut_short(s):
        return True
    if machine.is_draining(s) and _keeps_pace_with_drain(s):
        return not drain_may_last(s, Retirement.PROTECTED)
    return left(s) != Retirement.PROTECTED


def _peace_is_cut_short(s: Expr) -> Truth:
    """A peaceful shutdown overrides neither a retirement time of -1, nor the job's own."""
    return (
        not policy.CUTS_PEACE_SHORT.table.always(Answer.NO)
        and _retires_peacefully(s)
        and slot.retirement[s] != Retirement.PROTECTED
        and policy.CUTS_PEACE_SHORT(s, slot.client[s])
    )


def _keeps_pace_with_drain(s: Expr) -> Truth:
    if not slot.has_starter[s]:
        return True
    return left(s) != Retirement.OVER and (
        slot.accepted_while_draining[s] or policy.START(s, slot.client[s])
    )


def _varies(s: Expr) -> Truth:
    table = policy.retirement_varies
    return table.always(True) or table[policy.slot_type[s], slot.client[s]]


def _any_retirement(s: Expr) -> Retirement:
    if not choose(HAS_RETIREMENT_LEFT, s):
        return Retirement.OVER
    protected = choose(OUTLASTS_VACATE_TIME, s)
    return Retirement.PROTECTED if protected else Retirement.WITHIN_VACATE_TIME


@rule
def start_clock(s: Expr) -> None:
    """Retirement time counts from the job's activation, not from its preemption."""
    fixed = policy.first_retirement[policy.slot_type[s], slot.client[s]]
    slot.retirement[s] = _any_retirement(s) if _varies(s) else fixed


@action(Slot, by=STARTD, fair=Fairness.WEAK, slow=True)
def retirement_time_passes(s: Expr) -> None:
    """The startd's job ages, unless it is suspended. (claim.cpp: getJobTotalRunTime)"""
    require(slot.retirement[s] != Retirement.OVER, not _varies(s))
    require(slot.is_in(s, State.CLAIMED, Activity.BUSY, Activity.RETIRING))
    if slot.retirement[s] == Retirement.PROTECTED:
        tell(f"The job on {s} has run for its retirement time less the vacate time.")
        slot.retirement[s] = Retirement.WITHIN_VACATE_TIME
    else:
        tell(f"The job on {s} has run for all of its retirement time.")
        slot.retirement[s] = Retirement.OVER


@action(Slot, by=STARTD)
def retirement_time_changes(s: Expr) -> None:
    """The startd finds a new retirement time. (Resource.cpp: evalRetirementRemaining)

    This is for a MAXJOBRETIREMENTTIME that the pool does not decide.
    """
    require(_varies(s), slot.state[s] == State.CLAIMED, slot.has_starter[s])
    slot.retirement[s] = _any_retirement(s)
    tell(f"The retirement of the job on {s} is now {slot.retirement[s]}.")
