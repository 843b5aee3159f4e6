"""The rows of the startd's policy. In each state the first that holds decides.

(ResState.cpp: eval_policy)
"""

from typing import NamedTuple

from protocol_model.history import changes
from protocol_model.protocol import machine, policy, slot
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import Activity, Cause, Layout, Retirement, State
from protocol_model.spec import Expr, Truth, Value, choose, rule

ACTIVATION_IS_OVERDUE = "the claim is older than MAX_DRAINING_ACTIVATION_DELAY"


class Suggestion(NamedTuple):
    """Where a row sends the slot, and the reason that the startd logs."""

    reason: str
    state: State
    activity: Activity | None = None
    """None where the row names none."""
    cause: Value = Cause.NONE
    rechecks_preempt: bool = False


def _when(condition: Value, suggestion: Suggestion) -> Suggestion | None:
    return suggestion if condition else None


@rule
def delete_unused_dynamic_slot(s: Expr) -> Suggestion | None:
    """A dynamic slot goes when it has no claim."""
    return _when(policy.is_kind(s, Layout.DYNAMIC), Suggestion("", State.ABSENT))


@rule
def drain_free_slot(s: Expr) -> Suggestion | None:
    """A free slot of a draining startd becomes Drained."""
    if not machine.is_draining(s):
        return None
    state = slot.state[s].which((State.OWNER, State.UNCLAIMED))
    origin = (
        f" (from {state.value.lower()})" if policy.release_has(changes.LOGS_REASON_LAST) else ""
    )
    return Suggestion(f"entering Drained state{origin}", State.DRAINED, Activity.RETIRING)


@rule
def owner_leaves(s: Expr) -> Suggestion | None:
    """An Owner slot becomes Unclaimed when IS_OWNER is false."""
    return _when(not policy.IS_OWNER(s), Suggestion("IS_OWNER is false", State.UNCLAIMED))


@rule
def owner_returns(s: Expr) -> Suggestion | None:
    """An Unclaimed slot becomes Owner when IS_OWNER is true."""
    return _when(policy.IS_OWNER(s), Suggestion("IS_OWNER is TRUE", State.OWNER))


@rule
def retirement_expires(s: Expr) -> Suggestion | None:
    """A claim in retirement ends when that has expired."""
    if not (retirement.in_retirement(s) and retirement.has_expired(s)):
        return None
    reason = "claim retirement ended/expired"
    return Suggestion(
        reason,
        State.PREEMPTING,
        None,
        retirement.cause(s),
        policy.release_has(changes.RETIREMENT_END_RECHECKS_PREEMPT),
    )


def preempt_is_true(s: Expr) -> bool:
    """A policy may take the job's retirement time away whenever PREEMPT is true."""
    excludes = policy.PREEMPTS_WITH_RETIREMENT_LEFT.surely_not(s, slot.client[s])
    if excludes and slot.retirement[s] != Retirement.OVER:
        return False
    return slot.evaluates(s, policy.PREEMPT)


@rule
def preempt_expression_fires(s: Expr) -> Suggestion | None:
    """While WANT_SUSPEND is true, a job must be suspended before PREEMPT is looked at."""
    return _when(
        slot.has_starter[s]
        and not slot.preempt_was_true[s]
        and (slot.activity[s] == Activity.SUSPENDED or not slot.evaluates(s, policy.WANT_SUSPEND))
        and preempt_is_true(s),
        Suggestion("PREEMPT is TRUE", State.CLAIMED, Activity.RETIRING, Cause.PREEMPT_EXPRESSION),
    )


@rule
def unretire(s: Expr) -> Suggestion | None:
    """A job that nobody waits for any more is Busy again."""
    return _when(
        slot.activity[s] == Activity.RETIRING and not retirement.in_retirement(s),
        Suggestion("unretiring because no preempting claim exists", State.CLAIMED, Activity.BUSY),
    )


@rule
def suspend(s: Expr) -> Suggestion | None:
    """A job is suspended when WANT_SUSPEND and SUSPEND are true."""
    return _when(
        slot.activity[s].among(Activity.BUSY, Activity.RETIRING)
        and slot.evaluates(s, policy.WANT_SUSPEND)
        and slot.evaluates(s, policy.SUSPEND),
        Suggestion("SUSPEND is TRUE", State.CLAIMED, Activity.SUSPENDED),
    )


@rule
def resume(s: Expr) -> Suggestion | None:
    """A suspended job goes on when CONTINUE is true."""
    if not (
        slot.activity[s] == Activity.SUSPENDED
        and not slot.suspended_by_command[s]
        and slot.evaluates(s, policy.CONTINUE)
    ):
        return None
    activity = Activity.RETIRING if retirement.in_retirement(s) else Activity.BUSY
    return Suggestion("CONTINUE is TRUE", State.CLAIMED, activity)


@rule
def retire_for_pending_claim(s: Expr) -> Suggestion | None:
    """A job retires for a pending claim."""
    return _when(
        slot.activity[s] == Activity.BUSY and slot.pending[s],
        Suggestion("retiring due to preempting claim", State.CLAIMED, Activity.RETIRING),
    )


def _end_idle_claim(reason: str) -> Suggestion:
    return Suggestion(reason, State.PREEMPTING, cause=Cause.IDLE_CLAIM)


def _is_idle(s: Expr) -> Truth:
    return slot.activity[s] == Activity.IDLE


@rule
def preempt_idle_claim(s: Expr) -> Suggestion | None:
    """A claim with no job gives way to a pending claim."""
    return _when(_is_idle(s) and slot.pending[s], _end_idle_claim("preempting idle claim"))


@rule
def owner_ends_idle_claim(s: Expr) -> Suggestion | None:
    """A claim with no job ends when the owner wants the slot."""
    if policy.release_has(changes.IS_OWNER_ENDS_IDLE_CLAIM):
        return _when(_is_idle(s) and policy.IS_OWNER(s), _end_idle_claim("IS_OWNER is true"))
    refuses = _is_idle(s) and policy.START_IS_FALSE(s, slot.client[s])
    return _when(refuses, _end_idle_claim("START is false"))


@rule
def worklife_ends_idle_claim(s: Expr) -> Suggestion | None:
    """A claim with no job ends after CLAIM_WORKLIFE."""
    return _when(
        _is_idle(s) and slot.was_activated[s] and policy.WORKLIFE_OVER(s),
        _end_idle_claim("idle claim shutting down due to CLAIM_WORKLIFE"),
    )


@rule
def drain_ends_idle_claim(s: Expr) -> Suggestion | None:
    """A drain ends a claim that starts no job in time."""
    return _when(
        _is_idle(s)
        and machine.is_draining(s)
        and (not policy.release_has(changes.DRAIN_START) or choose(ACTIVATION_IS_OVERDUE, s)),
        _end_idle_claim("idle claim shutting down due to draining of this slot"),
    )


@rule
def kill_expression_fires(s: Expr) -> Suggestion | None:
    """A vacating job is killed when KILL is true."""
    return _when(
        slot.activity[s] == Activity.VACATING and slot.evaluates(s, policy.KILL),
        Suggestion("KILL is TRUE", State.PREEMPTING, Activity.KILLING),
    )


@rule
def drain_is_over(s: Expr) -> Suggestion | None:
    """A Drained slot goes back to Owner when the drain is cancelled."""
    return _when(not machine.is_draining(s), Suggestion("slot is no longer draining", State.OWNER))


@rule
def drain_completes(s: Expr) -> Suggestion | None:
    """A Drained slot is Idle once all slots of its startd are Drained."""
    return _when(
        slot.activity[s] == Activity.RETIRING
        and machine.all_slots(
            s, lambda other: slot.state[other].among(State.DRAINED, State.ABSENT)
        ),
        Suggestion("draining is complete", State.DRAINED, Activity.IDLE),
    )


ROWS = {
    State.OWNER: (delete_unused_dynamic_slot, drain_free_slot, owner_leaves),
    State.UNCLAIMED: (delete_unused_dynamic_slot, drain_free_slot, owner_returns),
    State.CLAIMED: (
        retirement_expires,
        preempt_expression_fires,
        unretire,
        suspend,
        resume,
        retire_for_pending_claim,
        preempt_idle_claim,
        owner_ends_idle_claim,
        worklife_ends_idle_claim,
        drain_ends_idle_claim,
    ),
    State.PREEMPTING: (kill_expression_fires,),
    State.DRAINED: (drain_is_over, drain_completes),
}


def suggest(s: Expr, *, just_entered: bool = False) -> Suggestion | None:
    if slot.activity[s] == Activity.CLEANING:
        return None
    for row in ROWS.get(slot.state[s].which(State), ()):
        # IS_OWNER has just decided between these two states. Asking again could go on for ever.
        if not (just_entered and row in (owner_returns, owner_leaves)) and (suggestion := row(s)):
            return suggestion
    return None
