"""Changes of state and activity, and what each sets off. (ResState.cpp: change, enter_action)"""

from protocol_model.history import changes
from protocol_model.protocol import claim_ids, events, machine, match_record, policy, slot
from protocol_model.protocol.startd import claims, deletion, handlers, policy_rows, retirement
from protocol_model.protocol.startd.policy_rows import Suggestion
from protocol_model.protocol.vocabulary import (
    Activity,
    Cause,
    HowFast,
    Job,
    JobStatus,
    Slot,
    State,
)
from protocol_model.spec import Event, Expr, Value, choose, each, log, rule, tell

REPLY_FAILS = "the reply finds the connection closed"

idle_claim_ends = Event("idle_claim_ends", Slot, Cause)
"""A claim is preempted while it has no job."""


def _reasons_come_last() -> bool:
    """Since 24.9 the startd works out a change of state first, and logs the reason after."""
    return policy.release_has(changes.LOGS_REASON_LAST)


def state_change(reason: str) -> None:
    log(f"State change: {reason}")


@rule
def change(
    s: Expr,
    state: State,
    activity: Activity = Activity.IDLE,
    cause: Value = Cause.NONE,
    how_fast: HowFast = HowFast.NONE,
) -> None:
    """The slot goes to a state and activity, and does what entering them calls for."""
    if state is State.PREEMPTING and slot.state[s] == State.CLAIMED and slot.has_starter[s]:
        events.job_evicted(s, cause, how_fast)
        match_record.note_eviction(s, cause)
        tell(f"The job on {s} is evicted.")
    if _resuming_fails(s, activity) and state is not State.PREEMPTING:
        give_up_on_starter(s)
    elif _move(s, state, activity):
        _enter(s, state, activity)


def _resuming_fails(s: Expr, activity: Activity) -> bool:
    """Whatever a suspended job goes on to, it is resumed first. (leave_action)"""
    resumes = activity is not Activity.SUSPENDED and slot.activity[s] == Activity.SUSPENDED
    return bool(resumes) and _signal_fails(s)


def _signal_fails(s: Expr) -> bool:
    if fails := bool(slot.has_starter[s] and slot.ignores_signals[s]):
        state_change("Error sending signals to starter")
        tell(f"The starter on {s} takes no signal, so the startd kills its processes.")
    return fails


@rule
def give_up_on_starter(s: Expr) -> None:
    """The claim of a starter that cannot be signalled ends."""
    preempt(s, Cause.FAILURE, _preempting_activity(s))


def _move(s: Expr, state: State, activity: Activity, verb: str = "Changing") -> bool:
    old_state, old_activity = slot.state_and_activity(s)
    if (old_state, old_activity) == (state, activity):
        return False
    if old_activity is activity:
        log(f"{verb} state: {old_state.value} -> {state.value}")
    elif old_state is state:
        log(f"{verb} activity: {old_activity.value} -> {activity.value}")
    else:
        old, new = f"{old_state.value}/{old_activity.value}", f"{state.value}/{activity.value}"
        log(f"{verb} state and activity: {old} -> {new}")
    if not has_history(old_state, old_activity):
        problem = f"Unexpected activity ({old_activity.value}) for {old_state.value}"
        handlers.abort(s, problem)
        return False
    events.state_changes(s, old_state, old_activity, state, activity)
    slot.state[s], slot.activity[s] = state, activity
    return True


@rule
def has_history(state: State, activity: Activity) -> bool:
    """Whether the startd can add up the time spent so, as it does on leaving. (getHistoryInfo)"""
    return (state, activity) != (State.UNCLAIMED, Activity.RETIRING)


def _enter(s: Expr, state: State, activity: Activity) -> None:
    match state, activity:
        case State.OWNER, _:
            enter_owner(s)
        case State.PREEMPTING, _:
            _enter_preempting(s)
        case State.CLAIMED, Activity.SUSPENDED if _signal_fails(s):
            give_up_on_starter(s)
        case State.CLAIMED, Activity.BUSY if retirement.retires_at_once(s):
            change(s, State.CLAIMED, Activity.RETIRING)
        case State.CLAIMED, Activity.RETIRING if not slot.has_starter[s]:
            preempt(s, retirement.cause(s))
        case State.CLAIMED, Activity.RETIRING:
            events.job_retires(s, retirement.cause(s))
            tell(f"The job on {s} retires.")
            evaluate_again(s)
        case State.DRAINED, Activity.IDLE:
            machine.retirement_is_zero.reset(machine.of(s))
            evaluate_again(s)
        case _, Activity.IDLE | Activity.RETIRING:
            evaluate_again(s)


@rule
def evaluate_again(s: Expr) -> None:
    """A slot that has just become Idle or Retiring evaluates its policy."""
    suggestion = policy_rows.suggest(s, just_entered=True)
    if suggestion and suggestion.state is State.ABSENT and _reasons_come_last():
        deletion.remove_dynamic_slot(s)
    else:
        follow(s, suggestion)


@rule
def evaluate_policy(s: Expr) -> None:
    """The slot follows the first row of its policy that holds. (Resource.cpp: eval_state)"""
    follow(s, policy_rows.suggest(s))


def follow(s: Expr, suggestion: Suggestion | None) -> None:
    """(ResState.cpp: change_to_suggested_state)"""
    if suggestion is None:
        return
    if suggestion.state is State.ABSENT:
        deletion.delete_dynamic_slot(s)
    elif suggestion.state is State.PREEMPTING and suggestion.activity is None:
        _follow_into_preempting(s, suggestion)
    else:
        _log_reason(suggestion)
        if suggestion.cause is Cause.PREEMPT_EXPRESSION:
            slot.preempt_was_true[s] = True
            retire_claim(s, Cause.PREEMPT_EXPRESSION)
        else:
            change(s, suggestion.state, suggestion.activity or unnamed_activity(s))


@rule
def unnamed_activity(s: Expr) -> Activity:
    """Since 24.9, a slot keeps its activity if the row that it follows names none."""
    keeps = policy.release_has(changes.ROWS_KEEP_ACTIVITY)
    return slot.state_and_activity(s)[1] if keeps else Activity.IDLE


def _log_reason(suggestion: Suggestion) -> None:
    state_change(suggestion.reason + ("." if _reasons_come_last() else ""))


def _follow_into_preempting(s: Expr, suggestion: Suggestion) -> None:
    activity = _preempting_activity(s) if _reasons_come_last() else None
    _log_reason(suggestion)
    if suggestion.rechecks_preempt and not slot.preempt_was_true[s]:
        slot.preempt_was_true[s] = policy_rows.preempt_is_true(s)
    preempt(s, suggestion.cause, activity or _preempting_activity(s))


def _preempting_activity(s: Expr) -> Activity:
    """WANT_VACATE has a say only once PREEMPT has been true. (ResState.cpp)"""
    if not slot.preempt_was_true[s]:
        return Activity.VACATING
    if not slot.has_starter[s]:
        state_change("no job, WANT_VACATE considered TRUE")
        return Activity.VACATING
    gently = slot.evaluates(s, policy.WANT_VACATE)
    state_change(f"WANT_VACATE is {str(gently).upper()}")
    return Activity.VACATING if gently else Activity.KILLING


@rule
def preempt(
    s: Expr, cause: Value, activity: Activity = Activity.VACATING, how_fast: HowFast = HowFast.NONE
) -> None:
    """End the current claim. There is no way back."""
    if slot.activity[s] == Activity.CLEANING and slot.has_starter[s]:
        slot.ends_after_cleaning[s] = True
        return
    if slot.state[s] == State.CLAIMED and not slot.has_starter[s]:
        idle_claim_ends(s, cause)
    change(s, State.PREEMPTING, activity, cause, how_fast)


@rule
def retire_claim(s: Expr, irreversibly_for: Value = Cause.NONE) -> None:
    """The job may use up its retirement time, and the claim ends. (Resource.cpp: retire_claim)"""
    if slot.activity[s] == Activity.CLEANING:
        tell(f"{s} is Cleaning, so that has no effect.")
    elif slot.state[s] == State.CLAIMED:
        if slot.must_retire_for[s] == Cause.NONE:
            slot.must_retire_for[s] = irreversibly_for
        change(s, State.CLAIMED, Activity.RETIRING)
    elif slot.state[s] == State.MATCHED:
        change(s, State.OWNER)


@rule
def kill_claim(s: Expr, cause: Value, how_fast: HowFast = HowFast.NONE) -> None:
    """The job is killed at once, and the claim ends. (Resource.cpp: kill_claim)"""
    if slot.has_claim(s):
        preempt(s, cause, Activity.KILLING, how_fast)
    elif slot.state[s] == State.MATCHED:
        change(s, State.OWNER)


@rule
def enter_owner(s: Expr) -> None:
    """The slot gets a new id for all that it had, and is Unclaimed unless IS_OWNER is true."""
    claims.end_current(s)
    claim_ids.destroy_preempting(s)
    claim_ids.discard_leftover_next(s)
    if policy.IS_OWNER(s):
        evaluate_again(s)
    else:
        state_change("IS_OWNER is false")
        change(s, State.UNCLAIMED)


def _enter_preempting(s: Expr) -> None:
    if not slot.has_starter[s]:
        leave_preempting(s)
        return
    for unneeded in (
        slot.retirement,
        slot.must_retire_for,
        slot.suspended_by_command,
        slot.ignores_signals,
    ):
        unneeded.reset(s)
    if slot.preempt_was_true[s] and policy.release_has(changes.WANT_HOLD):
        hold = slot.evaluates(s, policy.WANT_HOLD)
        state_change(f"WANT_HOLD is {str(hold).upper()}")
        for j in each(Job, where=lambda j: hold and match_record.runs_on(j, s)):
            match_record.job_status[j] = JobStatus.HELD


@rule
def leave_preempting(s: Expr) -> None:
    """The slot goes to its pending claim, or to Owner. (Resource.cpp: leave_preempting_state)"""
    claims.end_current(s)
    if not slot.pending[s]:
        state_change("No preempting claim, returning to owner")
    elif policy.START_IS_FALSE(s, slot.pending[s]):
        state_change("preempting claim refused - START is false")
    else:
        state_change("preempting claim exists - START is true or undefined")
        reply_fails = bool(slot.hang_up[s]) and choose(REPLY_FAILS, s)
        tell(f"{s} goes to the pending claim of {slot.pending[s]}.")
        claims.promote_pending(s)
        accept_claim(s, reply_fails=reply_fails)
        return
    claims.remove_pending(s, Cause.START_FALSE)
    tell(f"The claim on {s} ends.")
    change(s, State.OWNER)


@rule
def accept_claim(s: Expr, *, reply_fails: bool = False) -> None:
    """Take the slot to Claimed for its new current claim. (command.cpp: accept_request_claim)"""
    if not _reasons_come_last():
        if reply_fails and not policy.release_has(changes.CLAIMED_BEFORE_THE_REPLY):
            claiming_fails(s)
            return
        state_change("claiming protocol successful")
        if not reply_fails:
            change(s, State.CLAIMED)
        elif _move(s, State.CLAIMED, Activity.IDLE):
            claiming_fails(s)
        return
    before = slot.state_and_activity(s)
    if not _move(s, State.CLAIMED, Activity.IDLE):
        return
    if objection := policy_rows.suggest(s):
        state_change(f"{objection.reason} reverting to {before[0].value}/{before[1].value}")
        _move(s, *before, verb="Reverting")
    else:
        state_change("claiming protocol successful")
    if objection or reply_fails:
        claiming_fails(s)


@rule
def claiming_fails(s: Expr) -> None:
    """A claim that was not completed ends, and the slot goes back to Owner."""
    events.claim_fails(s)
    state_change("claiming protocol failed")
    tell(f"Claiming {s} fails.")
    claims.end_current(s)
    if slot.state[s] == State.OWNER:
        evaluate_policy(s)
    else:
        change(s, State.OWNER)
