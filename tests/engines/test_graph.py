import pytest
from hypothesis import given, settings

from protocol_model.engines import graph
from protocol_model.engines.search import Limits
from protocol_model.spec.definition import define
from protocol_model.spec.system import System
from tests.engines.random_models import naive_search, random_parts, seeds, violates
from tests.engines.two_phase import hasty, two_phase


@pytest.mark.parametrize(("managers", "states"), [(3, 288), (5, 8832)])
def test_two_phase_commit_has_its_published_number_of_states(managers, states):
    system = two_phase(managers)
    found = graph.search(system)
    assert (found.states, found.cut) == (states, None)
    assert list(found.reached) == [system.queries[0].premise]


def test_a_hasty_coordinator_is_caught_in_three_steps():
    system = two_phase(3, hasty)
    (query,) = system.queries
    moves = graph.search(system).reached[query.violation]
    assert len(moves) == 3
    assert violates(system, query, moves)


@pytest.mark.parametrize("limits", [Limits(max_states=100), Limits(deadline=0)])
def test_a_limit_cuts_the_search(limits):
    found = graph.search(two_phase(3), limits, keep_graph=True)
    assert found.cut
    assert found.graph is None


@settings(max_examples=30)
@given(seeds)
def test_random_models_agree_with_the_interpreter_on_unsimplified_rules(seed):
    parts = random_parts(seed)
    system = System(define(*parts))
    found = graph.search(system, Limits(max_states=300), keep_graph=True)
    if found.cut:
        return
    states, depths = naive_search(define(*parts, unconstrained=True))
    assert found.states == states
    for query in system.queries:
        least = min((depths[s] for s in query.property.never if s in depths), default=None)
        moves = found.reached.get(query.violation)
        assert least == (None if moves is None else len(moves))
        assert moves is None or violates(system, query, moves)
        assert (query.premise in found.reached) == (query.property.matters_when in depths)


@pytest.mark.parametrize("most", range(10, 80, 7))
def test_a_cut_search_has_looked_as_deep_as_it_says(most):
    system = two_phase(3, hasty)
    found = graph.search(system, Limits(max_states=most))
    assert (system.queries[0].violation in found.reached) == (found.depth >= 3)
