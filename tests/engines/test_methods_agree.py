"""No method or reduction may contradict a full, unreduced enumeration."""

import random
from unittest.mock import patch

import pytest
from hypothesis import assume, given, settings

from protocol_model.analyses.pools import PoolOptions
from protocol_model.engines import compiled
from protocol_model.engines.backward import BackwardSearch, samples
from protocol_model.engines.bounded.solver import OutOfGuesses
from protocol_model.engines.dead_cells import dead_cells
from protocol_model.engines.parts import parts_of
from protocol_model.engines.runs import walkers
from protocol_model.engines.runs.stepper import Stepper
from protocol_model.engines.search import Limits
from protocol_model.spec import Instance, Model, Safety, Variable, action, in_state, require
from protocol_model.spec.definition import define
from protocol_model.spec.system import System
from tests.engines.random_models import Colour, Node, random_parts, seeds, violates
from tests.prove.test_protocol import definition_for, mutant


def lengths(found):
    return {goal: len(run) for goal, run in found.reached.items()}


def is_violation(system, query, run):
    try:
        return violates(system, query, run)
    except ValueError:  # A step is impossible.
        return False


@patch.multiple(samples, _ROUNDS=1, _STEPS_AROUND=2, _STEPS_AFTER_A_SURPRISE=3)
@patch.object(walkers, "_STEPS_PER_ROUND", 2)
def hold_induction_against(system, whole, remembered=()):
    """With so few samples, most guesses are wrong."""
    search = BackwardSearch(system, 0, Limits(), remembered)
    violations = {query.violation: query for query in system.queries}
    for goal in system.goals:
        run = search.run_to(goal, most_guesses=5000)
        assert (run is not None) == (goal in whole.reached)
        assert run is None or goal not in violations or is_violation(system, violations[goal], run)


def test_no_remembered_lemma_is_trusted():
    """Most of these are false."""
    system = System(definition_for(PoolOptions(fix="none", jobs=2, in_flight=1)))
    changed = ((r, frozenset(c.values) - {c.variable.initial}) for r, c in system.cells.items())
    whole = compiled.search(system, keep_graph=True, workers=1)
    hold_induction_against(system, whole, [(fact,) for fact in changed])


def hold_against_enumeration(system, whole):
    reduced = compiled.search(system, workers=1)
    assert reduced.states <= whole.states
    assert lengths(reduced).items() <= lengths(whole).items()
    assert reduced.cut or lengths(reduced) == lengths(whole)
    runs = walkers.search(system, system.goals, 0, Limits(), rounds=1)
    assert all(len(run) >= lengths(whole)[goal] for goal, run in runs.items())
    for query in system.queries:
        if query.violation in whole.reached:
            assert is_violation(system, query, reduced.reached[query.violation])
        if (run := runs.get(query.violation)) is not None:
            assert is_violation(system, query, run)
            rests = (run[:place] + run[place + 1 :] for place in range(len(run)))
            assert not any(is_violation(system, query, rest) for rest in rests)
    stepper = Stepper(system)
    for part in parts_of(system):
        reached = compiled.search(part.system, workers=1).reached
        for ours, theirs in zip(system.queries, part.system.queries, strict=True):
            if theirs.violation in reached:
                run = part.carried_over(stepper, reached[theirs.violation], ours.violation)
                assert run is None or is_violation(system, ours, run)
    return runs


@settings(max_examples=25)
@given(seeds)
def test_on_random_models(seed):
    model, instance, properties = random_parts(seed)
    three = Instance({Node: "abc"}, instance.tops, instance.tables)
    system = System(define(model, three, properties[: 1 + seed % 2]))
    whole = compiled.search(system, Limits(20_000), keep_graph=True, workers=1)
    assume(whole.graph)
    hold_against_enumeration(system, whole)
    hold_induction_against(system, whole)


def test_on_mutated_rules():
    sound, rng = definition_for(PoolOptions(fix="atomic-fetch", in_flight=1)), random.Random(1)
    violated = found = 0
    for _ in range(8):
        system = System(mutant(sound, rng))
        whole = compiled.search(system, Limits(30_000), keep_graph=True, workers=1)
        if whole.graph:
            runs = hold_against_enumeration(system, whole)
            hold_induction_against(system, whole)
            violated += sum(query.violation in whole.reached for query in system.queries)
            found += sum(query.violation in runs for query in system.queries)
    assert found >= 0.8 * violated > 0


def test_induction_goes_on_from_where_it_ran_out_of_guesses():
    system = System(definition_for(PoolOptions(fix="atomic-fetch", slots=2, jobs=2)))
    search, goal = BackwardSearch(system, 0, Limits()), system.queries[0].violation
    with pytest.raises(OutOfGuesses):
        search.run_to(goal, most_guesses=3)
    assert search.run_to(goal, most_guesses=1000) is None


@pytest.mark.parametrize(("is_read", "states"), [(False, 4), (True, 5)])
def test_a_cell_is_reset_only_where_nothing_can_read_it(is_read, states):
    light = Variable("light", Colour)
    note, idle = Variable("note", bool), Variable("idle", bool)

    @action(by="lamp")
    def write():
        require(light.value == Colour.red)
        note.value, idle.value = not note.value, True

    @action(by="lamp")
    def turn():
        require(light.value == Colour.red)
        light.value = Colour.green if note.value else Colour.blue

    @action(by="lamp")
    def fade():
        require(light.value == Colour.green)
        light.value = Colour.blue

    never = in_state()(lambda: is_read and light.value == Colour.blue and note.value)
    always = Safety("other", "", [in_state()(lambda: False)], never)
    system = System(define(Model([write, turn, fade]), Instance({}), [always]))
    assert [each.cell.variable for each in dead_cells(system) if not each.control] == [idle]
    assert compiled.search(system, workers=1).states == states
    assert compiled.search(system, workers=1, reduce=False).states == 7
