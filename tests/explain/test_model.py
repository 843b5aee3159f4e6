"""The matcher against the whole model, and the docs against both."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from protocol_model.analyses.explain import automaton_for, explain
from protocol_model.history.release import Release
from protocol_model.inputs.logs.lines import Meanings
from protocol_model.inputs.logs.start_log import parse, wording
from protocol_model.protocol.model import define_pool
from protocol_model.protocol.pool import Feature, default_pool
from protocol_model.spec.interpreter import State
from protocol_model.spec.paths import Said


@pytest.mark.parametrize(
    ("release", "features"),
    [
        (Release.V25, {Feature.DRAIN, Feature.DRAIN_START, Feature.LOST_REPLY, Feature.BENCHMARKS}),
        (Release.V8_0, {Feature.VACATE_ALL, Feature.DEACTIVATE_CLAIM, Feature.EARLY_RELEASE}),
    ],
    ids=["25", "8.0"],
)
def test_random_runs_of_the_whole_model_are_accepted(release, features):
    definition = define_pool(replace(default_pool(release), features=frozenset(features)))
    chance, seen = random.Random(1), set()
    for _ in range(8):
        state = State.first(definition)
        node = automaton_for((), False).start(frozenset({release.version}), False)
        for _ in range(100):
            firing = chance.choice(list(state.all_firings()))
            state = firing.after
            for record in firing.path.effects.records:
                is_logged = isinstance(record, Said) and record.logged
                if is_logged and (said := wording(firing.say(record.phrase))):
                    assert said in node.allowed
                    node = node[said][0]
                    seen.add(said)
    assert len(seen) > 12


def test_every_recorded_start_log_is_a_path_of_the_model(shared):
    logs = [*shared.glob("*recordings/*/StartLog"), shared / "cases/claimed-cleaning/StartLog"]
    assert len(logs) > 120
    assert [log.parent.name for log in logs if not explain([log]).conforms] == []


def possible_lines():
    automaton, lines = automaton_for((), False), set()
    versions = frozenset({Release.V25.version})
    places = {p for dynamic in (False, True) for p in automaton.start(versions, dynamic).places}
    states, unexplored = set(), {place.after for place in places}
    while unexplored:
        states.add(state := unexplored.pop())
        for step in automaton.steps.of(state)[1]:
            unexplored |= set() if step.after in states else {step.after}
            rest = step.lines
            while rest:
                lines.add(rest.first.said)
                rest = rest.rest
    return lines


def test_the_docs_list_what_the_recordings_do_not_exercise(shared):
    meanings = Meanings(parse)
    logs = b"".join(path.read_bytes() for path in shared.glob("*recordings/*/StartLog"))
    recorded = {meaning.says for line in logs.splitlines() if (meaning := meanings[line])}
    possible = possible_lines()
    changes = {line for line in possible if line.startswith(("Changing", "Reverting"))}
    page = (Path(__file__).parents[2] / "docs" / "explain.md").read_text()
    listed = "".join(re.findall(r"(?s)```text\n(.*?)```", page.partition("## Coverage")[2]))
    assert listed.splitlines() == sorted(changes - recorded) + sorted(possible - changes - recorded)
    for kind in (changes, possible - changes):
        assert f"{len(kind & recorded)} of {len(kind)} " in page
