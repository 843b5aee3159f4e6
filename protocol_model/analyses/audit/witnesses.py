"""From a model of the formula to the plainest timeline that reaches the same run time."""

from collections.abc import Iterator, Sequence

import z3

from protocol_model.analyses.audit import evidence
from protocol_model.analyses.audit.claim import Alternative
from protocol_model.analyses.audit.context import JOB_START, Test
from protocol_model.analyses.audit.graph import RUN_TIME, Ending, Moved, Problem, Step
from protocol_model.analyses.audit.results import Event, Witness
from protocol_model.analyses.audit.solving import Model, Solver, integer, is_true
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, formula, negate
from protocol_model.inputs.classad.witness import plain_model
from protocol_model.protocol.startd import lifecycle
from protocol_model.protocol.vocabulary import Activity
from protocol_model.site.limits import Fate

_A_LIKELY_DATE = 1_800_000_000
_POLL_MARGIN, _SAMPLES = 2, 16
_ENTERS = {
    Activity.BUSY: "The job runs on.",
    Activity.RETIRING: "The job retires.",
    Activity.SUSPENDED: "The job is suspended.",
}
_ENDS = {
    Fate.REQUEUED: "The job is evicted.",
    Fate.HELD: "The job is put on hold.",
    Fate.REMOVED: "The job leaves the queue.",
    Fate.SUSPENDED: "The job stays suspended.",
}


def tell(timelines: Timelines, problem: Problem, solver: Solver, model: Model) -> Witness:
    """A timeline among the models of `solver`, of which `model` is one."""
    model = solver.grant(model, _for_a_short_path(timelines, problem))
    path = _path(timelines, problem, model)
    solver.add(*(step.taken for step in path))
    model = _with_plain_times(timelines, path, solver, model)
    parts = [*timelines.claim.prelude, *(part for step in path for part in step.parts)]
    chosen = [_chosen(part, model) for part in parts]
    solver.add(*(alternative.test.holds for alternative in chosen))
    readings = list(dict.fromkeys(r for alternative in chosen for r in alternative.test.readings))
    model = solver.grant(model, evidence.preferences(timelines.context, readings))
    if solver.example() is not None:
        model = plain_model(solver.z3, [reading.translation for reading in readings])
    assumptions = list(evidence.assumptions(readings, model))
    assumptions += (each.relies_on for each in chosen if each.relies_on)
    if any(is_true(model, step.source.looped) for step in path):
        assumptions.append(
            "suspensions or retirements that come and go, at times that are not checked"
        )
    if _needs_a_late_poll(timelines, path, model):
        assumptions.append("a startd too busy to suspend or resume the job when its policy says to")
    context = timelines.context
    return Witness(
        context.slot.name + (f", job of {context.job.origin}" if context.job.origin else ""),
        tuple(_events(path, chosen, model)),
        tuple({name: None for each in readings for name, _ in evidence.unknowns(each, model)}),
        tuple(dict.fromkeys(assumptions)),
    )


def _needs_a_late_poll(timelines: Timelines, path: Sequence[Step], model: Model) -> bool:
    """Whether time alone would suspend or resume the job well before one of these steps."""
    arrival = integer(model, JOB_START)
    for step in path:
        stay, now = step.source, integer(model, step.source.clocks.now)
        since = max(arrival, integer(model, stay.clocks.entered_activity))
        wait, arrival = now - since, now
        polls = [
            alternative.test
            for each in timelines.steps
            if each.source is stay and each.action is lifecycle.policy_is_polled and each.enters
            if each.enters.suspended != stay.status.suspended
            for alternative in each.parts[-1]
        ]
        due = formula(any_of(*(each.holds for each in polls if _is_timed(each))))
        for earlier in range(_POLL_MARGIN, wait + 1, max(wait // _SAMPLES, 1)):
            ran = stay.clocks.run_time - earlier * (not stay.status.suspended)
            then = (stay.clocks.now, stay.clocks.now - earlier), (stay.clocks.run_time, ran)
            if is_true(model, z3.substitute(due, *then)):
                return True
    return False


def _is_timed(test: Test) -> bool:
    """No attribute that could have been otherwise at another time has a say in it."""
    return not any(u.instant for each in test.readings for u in each.translation.unknowns)


def _for_a_short_path(timelines: Timelines, problem: Problem) -> list[Condition]:
    unrivalled = all_of(*(negate(step.taken) for step in problem.steps if step.match))
    taken = [step.taken for step in problem.steps]
    at_most = [not taken or z3.AtMost(*taken, most) for most in range(4)]
    # A startd would not wait for the retirement's end to find PREEMPT true.
    retires = (
        all_of(step.taken, step.source.clocks.run_time < RUN_TIME)
        for step in problem.steps
        if isinstance(step.outcome, Moved)
        and step.outcome.status.view.must_retire_for.value == problem.ends[0].cause
    )
    return [timelines.graph.straight, unrivalled, *at_most[:0:-1], any_of(*retires), at_most[0]]


def _path(timelines: Timelines, problem: Problem, model: Model) -> list[Step]:
    path = [next(step for step in problem.ends if is_true(model, step.taken))]
    entries = {
        step.outcome.status: step
        for step in problem.steps
        if isinstance(step.outcome, Moved) and is_true(model, step.taken)
    }
    while path[0].source is not timelines.first:
        path.insert(0, entries[path[0].source.status])
    return path


def _with_plain_times(
    timelines: Timelines, path: Sequence[Step], solver: Solver, model: Model
) -> Model:
    preferences = [
        *timelines.claim.preferences,
        *(w for s in path if s.match for w in s.match.preferences),
    ]
    model = solver.grant(
        model, [*preferences, *(s.source.clocks.suspended_time == 0 for s in path)]
    )
    waits = [step.source.clocks.now - JOB_START for step in path]
    for wait in (*waits, JOB_START - timelines.claim.began):
        model = _shortened(wait, solver, model)
    return solver.grant(model, [JOB_START == _A_LIKELY_DATE])


def _shortened(wait: Number, solver: Solver, model: Model) -> Model:
    if integer(model, wait) and (least := solver.least(wait)) and least.model is not None:
        model = least.model
    solver.add(wait == integer(model, wait))
    return model


def _chosen(part: Sequence[Alternative], model: Model) -> Alternative:
    return next(each for each in part if is_true(model, each.test.holds))


def _events(path: Sequence[Step], chosen: Sequence[Alternative], model: Model) -> list[Event]:
    """Each shows the values that are new or have changed."""
    ends = {alternative: step for step in path for alternative in step.parts[-1]}
    told = (alternative for alternative in chosen if alternative.story)
    shown: dict[str, str] = {}
    events = []
    for alternative in sorted(told, key=lambda each: (integer(model, each.time), -each.earlier)):
        read = dict(pair for r in alternative.test.readings for pair in evidence.values(r, model))
        values = {name: text for name, text in read.items() if shown.get(name) != text}
        shown |= values
        step = ends.get(alternative)
        run_time = integer(model, step.source.clocks.run_time) if step else None
        time = integer(model, alternative.time - JOB_START)
        events.append(Event(time, run_time, _text(alternative, step), values))
    return sorted([*_loops(path, model), *events], key=lambda event: event.time)


def _text(alternative: Alternative, step: Step | None) -> str:
    said = dict.fromkeys(str(asked.question) for asked, yes in alternative.answers if yes)
    reasons = [each for each in said if each.endswith(" is true") and not each.startswith("START")]
    text = alternative.story + (f": {', '.join(reasons)}." if reasons else ".")
    match step and step.outcome:
        case Moved(status, changed_activity=True):
            return f"{text} {_ENTERS[status.view.activity]}"
        case Ending(fate=fate):
            return f"{text} {_ENDS[fate]}"
    return text


def _loops(path: Sequence[Step], model: Model) -> Iterator[Event]:
    for stay in (step.source for step in path if is_true(model, step.source.looped)):
        paused = integer(model, stay.clocks.suspended_time)
        text = f"The job has left {stay.status.view.activity.value} and come back."
        text += f" It is suspended for {paused:,} s in all." if paused else ""
        yield Event(integer(model, stay.clocks.entered_activity - JOB_START), None, text)
