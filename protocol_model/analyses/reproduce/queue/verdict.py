"""Compares what a real queue did with a prediction, or judges a property of quotas on it."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations, groupby

from protocol_model.allocation.bugs import rules_of
from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import NOBODY, Pool, SlotType, State, as_slots
from protocol_model.analyses.outcomes import Prediction, properties
from protocol_model.analyses.outcomes.graph import Edge
from protocol_model.analyses.outcomes.traces import CYCLE, Run, failure
from protocol_model.analyses.reproduce.queue.play import (
    MOST_CYCLES,
    QUIET_CYCLES,
    Cycle,
    has_settled,
)
from protocol_model.analyses.reproduce.results import Judgement
from protocol_model.analyses.reproduce.staging import WHO_MAY_RUN, first_among
from protocol_model.analyses.reproduce.steps.layout import numbered
from protocol_model.analyses.results import Trace
from protocol_model.traces.file import AllocationTrace

_READ_BY_PROPERTIES = (
    f"{WHO_MAY_RUN} RANK PREEMPTION_REQUIREMENTS NEGOTIATOR_CONSIDER_PREEMPTION PREEMPT"
    " ARCH OPSYS* STARTD_ATTRS *OVERSUBSCRIPTION"
)


def running(pool: Pool, cycle: Cycle) -> dict[str, int]:
    batches = Counter(batch for *_, batch in cycle.slots)
    return {each.name: sum(batches[b] for b in each.batches) for each in pool.submitters}


def against_prediction(prediction: Prediction, cycles: Sequence[Cycle]) -> Judgement:
    phases = [list(each) for _, each in groupby(cycles, lambda cycle: cycle.phase)]
    real = running(prediction.pool, cycles[-1])
    evidence: tuple[str, ...] = (f"real: {_told(real)}",)
    if unsettled := [each for each in phases if not has_settled(each)]:
        if not any(map(_goes_round, unsettled)):
            reason = (
                f"After {MOST_CYCLES} cycles the queue had neither settled nor repeated itself."
            )
            return Judgement(None, reason, evidence=evidence)
        reason = f"Jobs were still being preempted after {MOST_CYCLES} cycles"
        if prediction.settles is None:
            return Judgement(None, f"{reason}; the model leaves that open.", evidence=evidence)
        if prediction.settles is False:
            reason += ", as the model says can happen."
            return Judgement(True, reason, evidence=evidence, outlasts=0)
        return Judgement(
            False, f"{reason}, but the model says that the queue settles.", None, evidence, True
        )
    predicted = [{user.name: user.running for user in each.users} for each in prediction.outcomes]
    if real in predicted:
        which = (
            "the only predicted outcome"
            if len(predicted) == 1
            else f"one of {len(predicted)} predicted outcomes"
        )
        return Judgement(True, f"The queue settled in {which}.", evidence=evidence, outlasts=0)
    evidence += tuple(f"predicted: {_told(each)}" for each in predicted[:5])
    return Judgement(
        False, "The queue settled where the model says that it cannot.", evidence=evidence
    )


def against_trace(
    stored: AllocationTrace, trace: Trace, cycles: Sequence[Cycle], changed: Collection[str] = ()
) -> Judgement:
    """The property itself is judged on the real states. A tie may go another way."""
    pool = stored.pool.restored()
    candidates = Candidates(Policy(pool, rules_of(stored.pool.release)))
    checked = next(each for each in properties.builtin() if each.name == stored.property)
    states = [pool.first, *(_state(pool, each) for each in cycles)]
    edges = [
        Edge(a, b, served=frozenset(c.served))
        for a, b, c in zip(states, states[1:], cycles, strict=False)
    ]
    if checked.lasting:
        runs = [Run(edges, start) for start in range(len(edges) - QUIET_CYCLES, 0, -1)]
    else:
        runs = [Run(edges[:end]) for end in range(1, len(edges) + 1)]
    is_endless = bool(checked.breaches) or not has_settled(cycles)
    fails = next(
        filter(None, (failure(candidates, checked, run) for run in runs if is_endless)), None
    )
    left_at, difference = _first_difference(pool, trace, cycles)
    evidence = tuple(
        f"after cycle {n}: {_told(running(pool, each))}" for n, each in enumerate(cycles, 1)
    )
    followed = (
        f"The daemons left the trace at step {left_at}, {difference}"
        if left_at
        else "The daemons took every step"
    )
    if not fails and checked.lasting and not has_settled(cycles):
        reason = f"{followed}, but the queue had not settled, so {stored.property} is undecided."
        return Judgement(None, reason, left_at, evidence, True)
    if not fails:
        return Judgement(
            False, f"{followed}, and {stored.property} did not fail.", left_at, evidence, True
        )
    if knob := first_among(changed, _READ_BY_PROPERTIES):
        reason = (
            f"{followed}, but whether {stored.property} fails depends on {knob}, which was set."
        )
        return Judgement(None, reason, left_at, evidence)
    anyway = " all the same" * bool(left_at)
    reason = f"{followed}. {stored.property} fails{anyway}: {fails.text}."
    return Judgement(True, reason, left_at, evidence, outlasts=0 if checked.lasting else None)


def _goes_round(cycles: Sequence[Cycle]) -> bool:
    """A queue that only fills slowly never comes back to where it was."""
    return any(
        later.served and later.slots == earlier.slots for earlier, later in combinations(cycles, 2)
    )


def _state(pool: Pool, cycle: Cycle) -> State:
    classes = dict(
        zip(numbered("startd", len(pool.slots)), (slot for slot, _ in pool.slots), strict=True)
    )
    slots = Counter(
        classes[startd]._replace(
            type=SlotType.DYNAMIC if is_dynamic else classes[startd].type,
            size=tuple(size),
            holder=batch,
        )
        for startd, is_dynamic, size, batch in cycle.slots
        if batch != NOBODY or not is_dynamic
    )
    return State(cycle.phase, as_slots(slots))


def _first_difference(pool: Pool, trace: Trace, cycles: Sequence[Cycle]) -> tuple[int | None, str]:
    numbers = (n for n, step in enumerate(trace.steps, 1) if step.action == CYCLE)
    for number, cycle in zip(numbers, cycles, strict=False):
        real = running(pool, cycle)
        if any(trace.states[number][f"{name} running"] != count for name, count in real.items()):
            return number, f"with {_told(real)}"
    return None, ""


def _told(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items()) + " running"
