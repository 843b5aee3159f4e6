"""Matches with a claim id that has died, or that a dynamic slot has taken over."""

from functools import cache

import pytest

from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.replay.steps import follow
from protocol_model.analyses.simulate import SimulateOptions, start, wander
from protocol_model.protocol.schedd import HOLDS_DEAD_ID
from protocol_model.spec.interpreter import State
from protocol_model.traces.file import StoredChoice, StoredStep
from protocol_model.traces.real_ids import first_unreal

A, B, C = "1.0 (a.u1)", "2.0 (a.u2)", "3.0 (b.u1)"
"""A and C have one schedd, and B another."""


@cache
def session():
    settings = ["SLOT_TYPE_1_PARTITIONABLE = True", "CLAIM_WORKLIFE = -1"]
    return start(PoolOptions(slots=3, settings=settings), SimulateOptions())


def step(action, *choices, **arguments):
    return StoredStep(action=action, arguments=arguments, choices=choices)


def match(job, drops=None, slot="slot1"):
    choices = [] if drops is None else [StoredChoice(question=HOLDS_DEAD_ID, answer=drops)]
    return [step("first-query"), step("second-query"), step("match", *choices, s=slot, j=job)]


def cut(job, slot):
    return [step("request-cuts-dynamic-slot", j=job, d=slot)]


def objection(*steps):
    steps = (step("slot-starts"), *steps)
    run, *_ = follow(State.first(session().system.definition), steps, None)
    assert len(run.firings) == len(steps)
    unreal = first_unreal(run.firings)
    assert not unreal or unreal[0] == len(steps)
    return unreal and unreal[1]


UPDATE = step("update-arrives-promptly", s="slot1")
DELAY, ARRIVE = step("update-is-delayed", s="slot1"), step("delayed-update-arrives", s="slot1")
A_WINS, B_WINS = [*match(A), *cut(A, "slot1_1")], [*match(B), *cut(B, "slot1_2")]


@pytest.mark.parametrize(
    ("before", "is_held"),
    [
        pytest.param(A_WINS, True, id="its dynamic slot has the id"),
        pytest.param([DELAY, *A_WINS, ARRIVE], True, id="likewise, in a delayed update"),
        pytest.param([*B_WINS, *match(A)], True, id="its request with the id is under way"),
        pytest.param([*A_WINS, UPDATE, *B_WINS], False, id="another schedd has the id"),
        pytest.param([*A_WINS, DELAY, ARRIVE, *B_WINS], False, id="likewise, after a delay"),
    ],
)
def test_a_schedd_drops_a_match_only_with_the_very_id_that_it_holds(before, is_held):
    assert objection(*before, *match(C, drops=is_held)) is None
    wrong = objection(*before, *match(C, drops=not is_held))
    assert f"would {'drop' if is_held else 'keep'} the match" in wrong


def test_a_slot_without_a_private_ad_gets_no_match():
    first, second, last = match(B, slot="slot1_1")
    update = step("update-arrives-promptly", s="slot1_1")
    assert objection(*A_WINS, update, first, second, last) is None
    assert "no private ad" in objection(*A_WINS, first, update, second, last)


def test_a_random_run_has_only_real_matches():
    choices = []
    for seed in range(6):
        stored = wander(session(), seed, 20).finding.stored
        run, *_ = follow(State.first(session().system.definition), stored.steps, None)
        assert first_unreal(run.firings) is None
        choices += [(each.question, each.answer) for s in stored.steps for each in s.choices]
    assert (HOLDS_DEAD_ID, True) in choices
