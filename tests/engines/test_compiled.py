import pytest
from hypothesis import given, settings

from protocol_model.engines import compiled, graph
from protocol_model.engines.search import Limits
from tests.engines.random_models import random_system, seeds, violates
from tests.engines.two_phase import two_phase


def lengths(found):
    return {goal: len(moves) for goal, moves in found.reached.items()}


def edges(found):
    states = [row.tobytes() for row in found.graph.states]
    listed = zip(found.graph.source, found.graph.move, found.graph.target, strict=True)
    return sorted((states[source], move, states[target]) for source, move, target in listed)


@pytest.mark.parametrize(("managers", "states"), [(3, 288), (5, 8832), (7, 296448)])
def test_two_phase_commit_has_its_published_number_of_states(managers, states):
    system = two_phase(managers)
    found = compiled.search(system, reduce=False)
    assert (found.states, found.cut, found.reductions) == (states, None, ())
    assert list(found.reached) == [system.queries[0].premise]


@settings(max_examples=40)
@given(seeds)
def test_random_models_agree_with_the_graph_engine(seed):
    system = random_system(seed)
    for keep_graph in (False, True):
        expected = graph.search(system, keep_graph=keep_graph)
        found = compiled.search(system, keep_graph=keep_graph, reduce=False)
        for figure in ("states", "transitions", "depth", "cut"):
            assert getattr(found, figure) == getattr(expected, figure)
        assert lengths(found) == lengths(expected)
        for query in system.queries:
            moves = found.reached.get(query.violation)
            assert moves is None or violates(system, query, moves)
    assert edges(found) == edges(expected)
    assert list(found.graph.source) == sorted(found.graph.source)


@pytest.mark.parametrize("limits", [Limits(max_states=100), Limits(deadline=0)])
def test_a_limit_cuts_the_search(limits):
    found = compiled.search(two_phase(3), limits, keep_graph=True)
    assert found.cut == graph.search(two_phase(3), limits).cut
    assert found.graph is None
