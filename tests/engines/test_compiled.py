import signal
import threading

import numpy as np
import pytest
from hypothesis import given, settings

from protocol_model.analyses.check import definition_of, select_properties
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.engines import compiled, graph, resources
from protocol_model.engines.compiled import breadth_first
from protocol_model.engines.search import Limits, state_limit
from protocol_model.protocol.pool import Fix
from protocol_model.spec import (
    Event,
    Instance,
    Model,
    Safety,
    Variable,
    action,
    at,
    in_state,
    require,
)
from protocol_model.spec.definition import define
from protocol_model.spec.system import System
from tests.engines.random_models import random_system, seeds, violates
from tests.engines.two_phase import hasty, two_phase


def pool_system(**options):
    setup = set_up(PoolOptions(**options))
    return System(definition_of(setup, select_properties(setup, (), ()), ()))


def lengths(found):
    return {goal: len(moves) for goal, moves in found.reached.items()}


def edges(found):
    states = [row.tobytes() for row in found.graph.states]
    sources = map(found.graph.source_of, range(len(found.graph.move)))
    listed = zip(sources, found.graph.move, found.graph.target, strict=True)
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


@pytest.mark.parametrize("limits", [Limits(max_states=100), Limits(deadline=0)])
def test_a_limit_cuts_the_search(limits):
    found = compiled.search(two_phase(3), limits, keep_graph=True)
    assert found.cut == graph.search(two_phase(3), limits).cut
    assert found.graph is None


def test_the_state_limit_is_exact():
    system = two_phase(5)
    assert compiled.search(system, Limits(max_states=8832), reduce=False).cut is None
    assert compiled.search(system, Limits(max_states=8831), reduce=False).cut


def test_a_cut_search_claims_no_depth_that_it_has_not_covered(monkeypatch):
    monkeypatch.setattr(breadth_first, "_CHUNK", 2)
    system = two_phase(3, hasty)
    (query,) = system.queries
    for most in range(1, 120, 3):
        found = compiled.search(system, Limits(max_states=most), reduce=False, workers=1)
        assert query.violation in found.reached or found.depth < 3


def test_a_cut_search_still_gives_shortest_runs(monkeypatch):
    monkeypatch.setattr(breadth_first, "_CHUNK", 1)
    early, late, third = (Variable(name, bool) for name in ("early", "late", "third"))
    bang = Event("bang")

    @action(by="user")
    def go_early():
        early.value = True

    @action(by="user")
    def go_late():
        late.value = True

    @action(by="user")
    def go_on():
        require(early.value)
        third.value = True
        bang()

    never = [at(bang)(lambda: True), in_state()(lambda: late.value)]
    claim = Safety("calm", "", never, never[0])
    system = System(define(Model([go_early, go_late, go_on]), Instance({}), [claim]))
    found = compiled.search(system, Limits(max_states=3), workers=1)
    assert found.cut == state_limit(3)
    assert len(found.reached[system.queries[0].violation]) == 1


@pytest.mark.parametrize("reduce", [False, True])
@pytest.mark.parametrize("most", [None, 1500])
def test_results_do_not_depend_on_the_number_of_workers(monkeypatch, reduce, most):
    monkeypatch.setattr(breadth_first, "_CHUNK", 50)
    system = pool_system(fix=Fix.NONE, schedds=3)
    first, *others = (
        compiled.search(system, Limits(max_states=most), workers=workers, reduce=reduce)
        for workers in (1, 2, 5)
    )
    assert first.reached
    assert all(other == first for other in others)


def test_workers_build_the_same_graph():
    one, many = (compiled.search(two_phase(7), keep_graph=True, workers=n).graph for n in (1, 3))
    for column in ("states", "first", "target", "move"):
        assert np.array_equal(getattr(one, column), getattr(many, column))


def test_a_pool_has_the_same_graph_in_both_engines():
    system = pool_system(fix=Fix.NONE)
    expected, found = (engine.search(system, keep_graph=True) for engine in (graph, compiled))
    assert edges(found) == edges(expected)
    assert lengths(found) == lengths(expected)


def test_states_may_be_many_words_wide():
    system = two_phase(33, hasty)
    (query,) = system.queries
    assert system.words == 3
    found = compiled.search(system, reduce=False, workers=2)
    assert violates(system, query, found.reached[query.violation])
    assert len(found.reached[query.violation]) == 3


@pytest.mark.parametrize("workers", [1, 3])
def test_ctrl_c_ends_the_search_and_its_threads(workers):
    seen, threads = [], threading.active_count()

    def progress(states, depth):
        seen.append(states)
        if states > 300_000:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        compiled.search(two_phase(14), Limits(progress=progress), workers=workers, reduce=False)
    assert seen == sorted(seen)
    assert threading.active_count() == threads


def test_the_default_limit_follows_the_free_memory(monkeypatch):
    monkeypatch.setattr(resources, "free_memory", lambda: 210 << 20)
    found = compiled.search(two_phase(14), reduce=False)
    assert found.cut == state_limit(found.states - 1)
    assert found.states * 20 < 10 << 20


def test_memory_that_others_take_cuts_the_search(monkeypatch):
    readings = iter([1 << 30] * 3)
    monkeypatch.setattr(resources, "free_memory", lambda: next(readings, 1 << 20))
    assert compiled.search(two_phase(14), reduce=False).cut == breadth_first.MEMORY_LIMIT


@pytest.mark.parametrize(
    ("membership", "folder", "files"),
    [
        ("0::/pod/job", "pod", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/elsewhere",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_memory_limit_counts(monkeypatch, tmp_path, membership, folder, files):
    limit, use, idle = files
    group = tmp_path / folder
    (group / "job").mkdir(parents=True)
    (group / "job" / limit).write_text("max\n")
    for name, text in {limit: "9000\n", use: "5000\n", "memory.stat": f"{idle} 300\n"}.items():
        (group / name).write_text(text)
    (tmp_path / "membership").write_text(f"1:cpu:/\n{membership}\n")
    monkeypatch.setattr(resources, "_GROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    assert resources.free_memory() == 4300
