import os
import signal
import threading
import time

import pytest
import z3
from hypothesis import given, settings

from protocol_model.engines import bounded, graph
from protocol_model.engines.bounded.solver import Undecided, satisfiable
from protocol_model.engines.search import Budget, Limits
from tests.engines.random_models import random_system, seeds, violates
from tests.engines.two_phase import hasty, two_phase


def test_each_goal_is_searched_to_its_own_depth():
    system = two_phase(3)
    (query,) = system.queries
    found = bounded.search(system, {query.violation: 10, query.premise: 7})
    assert (found.reached, found.searched) == ({}, {query.violation: 10, query.premise: 7})
    found = bounded.search(system, {query.violation: 2, query.premise: 20})
    assert len(found.reached[query.premise]) == 8
    assert found.searched == {query.violation: 2, query.premise: 7}


def test_a_hasty_coordinator_is_caught_in_three_steps_and_always_the_same():
    system = two_phase(3, hasty)
    (query,) = system.queries
    runs = {bounded.search(system, {query.violation: 9}).reached[query.violation] for _ in "abc"}
    (moves,) = runs
    assert len(moves) == 3
    assert violates(system, query, moves)


def test_a_past_deadline_leaves_nothing_searched():
    system = two_phase(3)
    goal = system.queries[0].violation
    assert bounded.search(system, {goal: 9}, Limits(deadline=0)).searched == {goal: -1}


@pytest.fixture
def endless():
    """The pigeonhole principle, which no resolution proof settles in a lifetime."""
    context = z3.Context()
    solver = z3.SolverFor("QF_FD", ctx=context)
    solver.set("cardinality.solver", False)
    pigeons = [[z3.FreshBool(ctx=context) for _ in range(18)] for _ in range(19)]
    solver.add([z3.Or(holes) for holes in pigeons])
    for n, holes in enumerate(pigeons):
        for others in pigeons[:n]:
            solver.add([z3.Not(z3.And(pair)) for pair in zip(holes, others, strict=True)])
    return solver


def test_a_deadline_ends_a_hard_question(endless):
    with pytest.raises(Undecided, match="time limit"):
        satisfiable(endless, [], Limits(deadline=time.monotonic() + 0.2))


def test_z3s_own_thread_uses_up_a_budget(endless):
    with pytest.raises(Undecided, match=r"0\.2 s of CPU time"):
        satisfiable(endless, [], Limits(budget=Budget(0.2)))


def test_neither_waiting_nor_another_threads_work_uses_up_a_budget():
    def work():
        while time.thread_time() < 0.2:
            pass

    limits, other = Limits(budget=Budget(0.1)), threading.Thread(target=work)
    other.start()
    other.join()
    assert not limits.late


def test_ctrl_c_ends_a_hard_question(endless):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        satisfiable(endless, [], Limits())
    signal.signal(signal.SIGINT, before)


@settings(max_examples=40)
@given(seeds)
def test_random_models_agree_with_the_graph_on_verdict_and_depth(seed):
    system = random_system(seed)
    whole = graph.search(system, Limits(max_states=3000), keep_graph=True)
    if whole.cut:
        return
    depths = {goal: whole.depth + 1 for q in system.queries for goal in (q.violation, q.premise)}
    found = bounded.search(system, depths)
    for goal, depth in depths.items():
        assert (goal in found.reached) == (goal in whole.reached)
        if goal in whole.reached:
            assert len(found.reached[goal]) == len(whole.reached[goal])
        else:
            assert found.searched[goal] == depth
    for query in system.queries:
        if query.violation in found.reached:
            assert violates(system, query, found.reached[query.violation])
