"""The matcher against the whole model, and against every recorded StartLog."""

import random
from dataclasses import replace

import pytest

from protocol_model.analyses.explain import automaton_for, explain
from protocol_model.history.release import Release
from protocol_model.inputs.logs.start_log import wording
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


def test_every_recorded_start_log_is_a_path_of_the_model(recorded):
    logs = list(recorded.glob("*/*/StartLog"))
    assert len(logs) > 120
    assert [log.parent.name for log in logs if not explain([log]).conforms] == []


def test_so_is_a_log_with_claimed_cleaning(shared):
    assert explain([shared / "cases/claimed-cleaning/StartLog"]).conforms
