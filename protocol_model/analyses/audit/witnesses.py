"""From a model of the formula to the plainest timeline that reaches the same run time."""

from collections.abc import Iterator, Sequence

import z3

from protocol_model.analyses.audit import evidence
from protocol_model.analyses.audit.claim import JOB_START, Episode
from protocol_model.analyses.audit.results import Happening, Witness
from protocol_model.analyses.audit.solving import Model, Solver, integer, is_true
from protocol_model.analyses.audit.steps import Moved
from protocol_model.analyses.audit.timelines import RUN_TIME, Problem, Step, Timelines
from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, negate
from protocol_model.inputs.classad.witness import plain_model
from protocol_model.protocol.vocabulary import Activity

_A_LIKELY_DATE = 1_800_000_000
_ENTERS = {
    Activity.BUSY: "The job runs on.",
    Activity.RETIRING: "The job retires.",
    Activity.SUSPENDED: "The job is suspended.",
}


def tell(timelines: Timelines, problem: Problem, solver: Solver, model: Model) -> Witness:
    """A timeline among the models of `solver`, of which `model` is one."""
    model = solver.grant(model, _for_a_short_path(timelines, problem))
    path = _path(timelines, problem, model)
    solver.add(*(step.taken for step in path))
    model = _with_plain_times(timelines, path, solver, model)
    parts = [*timelines.claim.prelude, *(part for step in path for part in step.parts)]
    model = solver.grant(model, [any_of(*(e.test.holds for e in p if not e.doubt)) for p in parts])
    chosen = [_chosen(part, model) for part in parts]
    solver.add(*(episode.test.holds for episode in chosen))
    readings = list(dict.fromkeys(r for episode in chosen for r in episode.test.readings))
    model = solver.grant(model, evidence.wishes(readings))
    if solver.example() is not None:
        model = plain_model(solver.z3, [reading.translation for reading in readings])
    doubts = [*(each.doubt for each in chosen if each.doubt), *evidence.doubts(readings, model)]
    if any(is_true(model, step.source.looped) for step in path):
        doubts.append("suspensions or retirements that come and go, at times that are not checked")
    scene = timelines.scene
    return Witness(
        scene.slot.name + (f", job of {scene.job.place}" if scene.job.place else ""),
        tuple(_happenings(path, chosen, model)),
        tuple({name: None for each in readings for name, _ in evidence.unknowns(each, model)}),
        tuple(dict.fromkeys(doubts)),
    )


def _for_a_short_path(timelines: Timelines, problem: Problem) -> list[Condition]:
    unrivalled = all_of(*(negate(step.taken) for step in problem.steps if step.match))
    taken = [step.taken for step in problem.steps]
    at_most = [not taken or z3.AtMost(*taken, most) for most in range(4)]
    # A startd would not wait for the retirement's end to find PREEMPT true.
    retires = (
        all_of(step.taken, step.source.clocks.run_time < RUN_TIME)
        for step in problem.steps
        if isinstance(step.outcome, Moved)
        and step.outcome.standing.must_retire_for.value == problem.ends[0].outcome
    )
    return [timelines.straight, unrivalled, *at_most[:0:-1], any_of(*retires), at_most[0]]


def _path(timelines: Timelines, problem: Problem, model: Model) -> list[Step]:
    path = [next(step for step in problem.ends if is_true(model, step.taken))]
    entries = {
        step.outcome.standing: step
        for step in problem.steps
        if isinstance(step.outcome, Moved) and is_true(model, step.taken)
    }
    while path[0].source is not timelines.first:
        path.insert(0, entries[path[0].source.standing])
    return path


def _with_plain_times(
    timelines: Timelines, path: Sequence[Step], solver: Solver, model: Model
) -> Model:
    wishes = [*timelines.claim.wishes, *(w for s in path if s.match for w in s.match.wishes)]
    model = solver.grant(model, [*wishes, *(s.source.clocks.suspended_time == 0 for s in path)])
    waits = [step.source.clocks.now - JOB_START for step in path]
    for wait in (*waits, JOB_START - timelines.claim.began):
        model = _shortened(wait, solver, model)
    return solver.grant(model, [JOB_START == _A_LIKELY_DATE])


def _shortened(wait: Number, solver: Solver, model: Model) -> Model:
    if integer(model, wait) and (least := solver.least(wait)) and least.model is not None:
        model = least.model
    solver.add(wait == integer(model, wait))
    return model


def _chosen(part: Sequence[Episode], model: Model) -> Episode:
    possible = (episode for episode in part if is_true(model, episode.test.holds))
    return min(possible, key=lambda episode: bool(episode.doubt))


def _happenings(path: Sequence[Step], chosen: Sequence[Episode], model: Model) -> list[Happening]:
    """Each shows the values that are new or have changed."""
    ends = {episode: step for step in path for episode in step.parts[-1]}
    told = (episode for episode in chosen if episode.story)
    shown: dict[str, str] = {}
    happenings = []
    for episode in sorted(told, key=lambda each: (integer(model, each.time), -each.earlier)):
        read = dict(pair for r in episode.test.readings for pair in evidence.values(r, model))
        values = {name: text for name, text in read.items() if shown.get(name) != text}
        shown |= values
        step = ends.get(episode)
        run_time = integer(model, step.source.clocks.run_time) if step else None
        time = integer(model, episode.time - JOB_START)
        happenings.append(Happening(time, run_time, _text(episode, step), values))
    return sorted([*_loops(path, model), *happenings], key=lambda happening: happening.time)


def _text(episode: Episode, step: Step | None) -> str:
    said = dict.fromkeys(str(asked.question) for asked, yes in episode.answers if yes)
    reasons = [each for each in said if each.endswith("true") and not each.startswith("START")]
    text = episode.story + (f": {', '.join(reasons)}." if reasons else ".")
    match step and step.outcome:
        case None | Moved(changed_activity=False):
            return text
        case Moved(standing=standing):
            return f"{text} {_ENTERS[standing.activity]}"
    return f"{text} The job is evicted."


def _loops(path: Sequence[Step], model: Model) -> Iterator[Happening]:
    for place in (step.source for step in path if is_true(model, step.source.looped)):
        paused = integer(model, place.clocks.suspended_time)
        text = f"The job has left {place.standing.activity.value} and come back."
        text += f" It is suspended for {paused:,} s in all." if paused else ""
        yield Happening(integer(model, place.clocks.entered_activity - JOB_START), None, text)
