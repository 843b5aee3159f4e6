"""What a slot's history makes of a line, by the model's events that go with it."""

from functools import partial

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.causes import Weight, Why
from protocol_model.analyses.explain.history import Reaction, SlotHistory
from protocol_model.analyses.explain.steps import Logged, Phase
from protocol_model.inputs.logs.lines import Line
from protocol_model.inputs.logs.start_log import Fact
from protocol_model.protocol.vocabulary import Activity, Cause, State

ON_FACT: dict[Fact, Reaction] = {
    Fact.OWNER: SlotHistory.note_owner,
    Fact.JOB: SlotHistory.note_job,
    Fact.SHADOW: SlotHistory.note_shadow,
    Fact.GLOBAL_ID: SlotHistory.note_global_id,
    Fact.PARALLEL: SlotHistory.note_parallel,
    Fact.JOB_REPORTS: SlotHistory.name_job_late,
    Fact.REQUEST: SlotHistory.note_request,
    Fact.REFUSAL: SlotHistory.note_unwillingness,
}
_ON_LINE: dict[str, Reaction] = {
    "Called deactivate_claim()": partial(SlotHistory.deactivate, is_graceful=True),
    "Called deactivate_claim_forcibly()": partial(SlotHistory.deactivate, is_graceful=False),
    "Called deactivate_claim_job_done()": SlotHistory.note_done,
    "State change: claim-activation protocol successful": SlotHistory.note_activation,
    "State change: starter exited": SlotHistory.starter_exits,
    "State change: claiming protocol failed": SlotHistory.note_refusal,
    "State change: preempting claim exists - START is true or undefined": SlotHistory.hand_over,
}


def reactions(
    says: str, readings: frozenset[Logged], rules_out_release: bool, *, draws: bool
) -> tuple[Reaction, ...]:
    """What to do on a line, given each way in which the model can have come to log it."""
    found = [_ON_LINE[says]] if says in _ON_LINE else []
    if rules_out_release:
        found.append(SlotHistory.narrow_releases)
    if any(each.is_preempting_request for each in readings):
        found.append(SlotHistory.note_preempting_request)
    evicting = {each.evicts for each in readings}
    if says == "State change: Error sending signals to starter":
        found.append(SlotHistory.lose_starter)
    elif why := _why(evicting):
        found.append(partial(_evict, why))
    elif evicting == {Cause.RELEASE}:
        found.append(SlotHistory.release)
    if why := _why({each.retires for each in readings}):
        found.append(partial(SlotHistory.retire, why=why))
    if {each.ends_idle_claim for each in readings} == {Cause.LEASE_EXPIRED}:
        found.append(SlotHistory.lose_lease)
    if change := next((each.change for each in readings if each.change), None):
        found += _on_change(*change)
        if draws:
            state, activity = change[1]
            found.append(partial(SlotHistory.draw, phase=f"{state.value}/{activity.value}"))
    return tuple(found)


def _evict(why: Why, slot: SlotHistory, line: Line) -> None:
    slot.evict(line, why)


def _why(possible: set[Cause]) -> Why | None:
    if possible <= {Cause.NONE, Cause.RELEASE}:
        return None
    if possible == {Cause.RANK, Cause.USER_PRIORITY}:
        return causes.MADE_ROOM
    return Why(possible.pop().value, Weight.STARTD) if len(possible) == 1 else causes.LINES_MISSING


def _on_change(old: Phase, new: Phase) -> list[Reaction]:
    def has_job(state: State, activity: Activity) -> bool:
        return state is State.PREEMPTING or (state is State.CLAIMED and activity is not idle)

    idle, busy, claimed = Activity.IDLE, Activity.BUSY, State.CLAIMED
    cases: list[tuple[bool, Reaction]] = [
        (new[0] is claimed and old[0] is not claimed, SlotHistory.note_claim),
        (old == (claimed, idle) and new[1] is busy, SlotHistory.start_job),
        (new[1] is Activity.SUSPENDED, SlotHistory.suspend_job),
        (old[1] is Activity.SUSPENDED, SlotHistory.resume_job),
        (old[1] is not idle and new[1] is busy, SlotHistory.unretire),
        (has_job(*old) and not has_job(*new), SlotHistory.end_job),
        (old[0] in (claimed, State.PREEMPTING) and new[0] is State.OWNER, SlotHistory.end_claim),
    ]
    return [reaction for applies, reaction in cases if applies]
