"""From a model of the formula to a timeline that an admin can read."""

from collections.abc import Iterator, Sequence
from typing import Any

import z3

from protocol_model.analyses.audit.claim import JOB_START, Episode
from protocol_model.analyses.audit.results import Happening, Witness
from protocol_model.analyses.audit.scene import SLOT, Reading
from protocol_model.analyses.audit.solving import Model, Solver, integer, is_true
from protocol_model.analyses.audit.steps import Moved
from protocol_model.analyses.audit.timelines import RUN_TIME, Problem, Step, Timelines
from protocol_model.inputs.classad import witness
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, negate
from protocol_model.inputs.classad.syntax import UNDEFINED, Constant, spell
from protocol_model.inputs.classad.terms import Kind, term, value_in
from protocol_model.inputs.classad.translate import Ad, translate
from protocol_model.protocol.vocabulary import Activity

_A_LIKELY_DATE = 1_800_000_000
_LONGEST_QUOTE = 160
_ENTERS = {
    Activity.BUSY: "The job runs on.",
    Activity.RETIRING: "The job retires.",
    Activity.SUSPENDED: "The job is suspended.",
}


def tell(timelines: Timelines, problem: Problem, solver: Solver, model: Model) -> Witness:
    """The plainest timeline among the models of `solver`, of which `model` is one."""
    model = solver.grant(model, _for_a_short_path(timelines, problem))
    path = _path(timelines, problem, model)
    solver.add(*(step.taken for step in path))
    wishes = [wish for step in path if step.match for wish in step.match.wishes]
    unpaused = [step.source.clocks.suspended_time == 0 for step in path]
    model = solver.grant(model, [*timelines.claim.wishes, *wishes, *unpaused])
    model = _as_soon_as_may_be(solver, model, path)
    model = solver.grant(model, [JOB_START == _A_LIKELY_DATE])
    parts = [*timelines.claim.prelude, *(part for step in path for part in step.parts)]
    undoubted = [any_of(*(e.test.holds for e in part if not e.doubt)) for part in parts]
    model = solver.grant(model, undoubted)
    chosen = [_chosen(part, model) for part in parts]
    solver.add(*(episode.test.holds for episode in chosen))
    readings = list(dict.fromkeys(r for episode in chosen for r in episode.test.readings))
    if solver.example() is not None:
        model = witness.plain_model(solver.z3, [reading.translation for reading in readings])
    ends = {_chosen(step.parts[-1], model, chosen): step for step in path}
    happenings = [_happening(e, ends.get(e), model) for e in chosen if e.story]
    happenings += _loops(path, model)
    doubts = [*(e.doubt for e in chosen if e.doubt), *_doubts(readings, model)]
    if any(is_true(model, step.source.looped) for step in path):
        doubts.append(
            "the times of the suspensions or retirements that come and go are not checked"
        )
    scene = timelines.scene
    where = scene.slot.name + (f", job of {scene.job.place}" if scene.job.place else "")
    ordered = sorted(happenings, key=lambda happening: happening.time)
    return Witness(where, tuple(ordered), tuple(dict.fromkeys(doubts)))


def _for_a_short_path(timelines: Timelines, problem: Problem) -> list[Condition]:
    straight = all_of(*(negate(place.looped) for place in timelines.places.values()))
    taken = [step.taken for step in problem.steps]
    at_most = [not taken or z3.AtMost(*taken, most) for most in range(4)]
    # A startd would not wait for the retirement's end to find PREEMPT true.
    retires = (
        all_of(step.taken, step.source.clocks.run_time < RUN_TIME)
        for step in problem.steps
        if isinstance(step.outcome, Moved)
        and step.outcome.standing.must_retire_for.value == problem.ends[0].outcome
    )
    return [straight, *at_most[:0:-1], any_of(*retires), at_most[0]]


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


def _as_soon_as_may_be(solver: Solver, model: Model, path: Sequence[Step]) -> Model:
    for step in path:
        wait = step.source.clocks.now - JOB_START
        if integer(model, wait) and (least := solver.least(wait)) and least.model is not None:
            model = least.model
        solver.add(wait == integer(model, wait))
    return model


def _chosen(
    part: Sequence[Episode], model: Model, among: Sequence[Episode] | None = None
) -> Episode:
    possible = (e for e in part if (among is None or e in among) and is_true(model, e.test.holds))
    return min(possible, key=lambda episode: bool(episode.doubt))


def _happening(episode: Episode, step: Step | None, model: Model) -> Happening:
    said = dict.fromkeys(str(asked.question) for asked, yes in episode.answers if yes)
    reasons = [each for each in said if each.endswith("true") and not each.startswith("START")]
    text = episode.story + (f": {', '.join(reasons)}." if reasons else ".")
    run_time = None
    if step:
        run_time = integer(model, step.source.clocks.run_time)
        if not isinstance(step.outcome, Moved):
            text += " The job is evicted."
        elif step.outcome.changed_activity:
            text += f" {_ENTERS[step.outcome.standing.activity]}"
    values = {name: text for r in episode.test.readings for name, text in _values(r, model)}
    return Happening(integer(model, episode.time - JOB_START), run_time, text, values)


def _loops(path: Sequence[Step], model: Model) -> Iterator[Happening]:
    for place in (step.source for step in path if is_true(model, step.source.looped)):
        paused = integer(model, place.clocks.suspended_time)
        text = f"The job has left {place.standing.activity.value} and come back."
        text += f" It has been suspended for {paused:,} s in all." if paused else ""
        yield Happening(integer(model, place.clocks.entered_activity - JOB_START), None, text)


def _values(reading: Reading, model: Model) -> Iterator[tuple[str, str]]:
    for unknown, value in witness.values(model, [reading.translation]).items():
        # An attribute that might be in either ad is shown where it is defined.
        if not (
            value is UNDEFINED and unknown.ad == SLOT and not _is_scoped(unknown.name, reading)
        ):
            owner = "" if unknown.ad in (SLOT, "") else f"{unknown.ad.partition('/')[0]}'s "
            yield owner + unknown.name, "a list or an ad" if value is None else _short(spell(value))
    if isinstance(value := value_in(model, reading.value), int | float) and not isinstance(
        value, bool
    ):
        if reading.expression.origin and reading.expression.knob.upper().endswith("RANK"):
            yield f"{reading.expression.knob} of the {_whose(reading)}", spell(value)
        elif reading.expression.origin:
            yield reading.expression.knob, spell(value)


def _whose(reading: Reading) -> str:
    earlier = reading.target.instant.startswith("earlier")
    return "earlier job" if earlier else reading.target.name.partition("/")[0]


def _is_scoped(name: str, reading: Reading) -> bool:
    return sum(u.name.lower() == name.lower() for u in reading.translation.unknowns) == 1


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def _doubts(readings: Sequence[Reading], model: Model) -> Iterator[str]:
    for reading in readings:
        yield from reading.doubts
        approximations = witness.relied_on(model, [reading.translation])
        for each in approximations:
            yield f"{reading.expression.knob}: {_short(str(each))}"
        if not (approximations or reading.doubts or _replays(reading, model)):
            yield f"{reading.expression.knob} comes out otherwise when HTCondor evaluates it"


def _replays(reading: Reading, model: Model) -> bool:
    """Whether classad2, given the timeline's values, agrees with the translation."""
    found = witness.values(model, [reading.translation])
    if any(not unknown.ad for unknown in found):
        return True  # random() cannot be replayed.

    def concrete(ad: Ad) -> Ad:
        values: dict[str, Any] = {k: v for k, v in ad.attributes.items() if isinstance(v, str)}
        for key, given in ad.attributes.items():
            if not isinstance(given, str | Kind):
                values[key] = _given(value_in(model, term(given)))
        values |= {u.name: _given(value) for u, value in found.items() if u.ad == ad.name}
        return Ad(ad.name, values, lacks=lambda _: True)

    ads, now = (concrete(reading.my), concrete(reading.target)), integer(model, reading.now)
    again = translate(reading.expression.text, *ads, now=now).value.constant
    expected = value_in(model, reading.value)
    if isinstance(again, float) and isinstance(expected, float):
        return abs(again - expected) <= 1e-9 * max(1, abs(again))
    return again == expected


def _given(value: Constant | None) -> Any:
    return "error" if value is None else "undefined" if value is UNDEFINED else term(value)
