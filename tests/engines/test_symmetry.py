from itertools import permutations, product

import pytest
from hypothesis import assume, given, settings

from protocol_model.engines import compiled, symmetry
from protocol_model.engines.compiled import representatives
from protocol_model.engines.search import Limits
from protocol_model.protocol.pool import Feature, Fix
from protocol_model.spec import Expr, terms
from tests.engines.linked_models import CONDITIONS, EFFECTS, Team, linked_system, office, step, turn
from tests.engines.random_models import random_system, seeds, violates
from tests.engines.test_compiled import lengths, pool_system
from tests.engines.two_phase import hasty, two_phase

sit, leave, toggle, use, take_turn, _ = (
    step(number, lambda d, t: True, [effect]) for number, effect in enumerate(EFFECTS)
)


@pytest.fixture
def all_cells_live(monkeypatch):
    monkeypatch.setattr("protocol_model.engines.compiled.moves.dead_cells", lambda system: ())


def assert_reduction_keeps_the_answers(system):
    whole, reduced = compiled.search(system, reduce=False), compiled.search(system)
    assert lengths(reduced) == lengths(whole)
    assert reduced.cut == whole.cut
    assert reduced.states <= whole.states
    for query in system.queries:
        moves = reduced.reached.get(query.violation)
        assert moves is None or violates(system, query, moves)


@pytest.mark.parametrize("build", [random_system, linked_system])
@settings(max_examples=40)
@given(seed=seeds)
def test_reduced_and_unreduced_searches_agree_on_random_models(build, seed):
    system = build(seed)
    assume(compiled.search(system, Limits(max_states=300_000), keep_graph=True).graph)
    assert_reduction_keeps_the_answers(system)


@pytest.mark.parametrize("seed", range(8))
def test_they_agree_when_the_group_is_too_large_to_nest(seed, monkeypatch):
    monkeypatch.setattr(representatives, "_MOST_NESTED_TRIALS", 2)
    assert_reduction_keeps_the_answers(linked_system(seed))


def orbits(system, teams):
    """The number of reachable states up to renaming, by trying every permutation on each."""
    sorts = list(system.instance.members)
    _, task, team = sorts
    group = []
    for orders in product(*(permutations(system.instance.numbers(sort)) for sort in sorts)):
        to = {(s, n): new for s, o in zip(sorts, orders, strict=True) for n, new in enumerate(o, 1)}
        if all(teams[to[task, n] - 1] == to[team, own] for n, own in enumerate(teams, 1)):
            group.append(to)
    seen, count = set(), 0
    for (word,) in compiled.search(system, keep_graph=True).graph.states.tolist():
        state = [(c.variable, c.index, word >> c.offset & c.mask) for c in system.cells.values()]
        if frozenset(state) not in seen:
            count += 1
            seen.update(
                frozenset(
                    (v, tuple(map(to.get, zip(v.per, index, strict=True))), to.get((v.type, n), n))
                    for v, index, n in state
                )
                for to in group
            )
    return count


@pytest.mark.parametrize(
    ("actions", "desks", "teams"),
    [
        ([sit, toggle], 3, (1, 1, 1, 1)),
        ([sit, toggle], 4, (1, 1, 1)),
        ([sit, toggle], 3, (1, 1)),
        ([sit, use], 3, (1, 2)),
        ([sit, toggle, take_turn], 3, (1, 2, 1, 2)),
        ([sit, toggle, take_turn], 3, (1, 1, 2, 2, 2)),
    ],
)
def test_one_state_is_kept_of_each_orbit(all_cells_live, actions, desks, teams):
    system = office(actions, desks, teams)
    assert compiled.search(system).states == orbits(system, teams)


@pytest.mark.parametrize("tasks", [5, 7, 12, 40])
def test_a_huge_group_leaves_only_the_multisets(all_cells_live, tasks):
    found = compiled.search(office([sit], 1, (1,) * tasks))
    assert (found.states, found.reductions) == (tasks + 1, ("symmetry",))


def test_members_that_a_table_tells_apart_are_not_exchanged():
    picky = step(0, CONDITIONS[5], [EFFECTS[0]])
    assert not symmetry.families(office([picky], 2, (1, 2), unwelcome=[(1, 1)]))
    (joint,) = symmetry.families(office([picky], 2, (1, 2), unwelcome=[(1, 1), (2, 2)]))
    assert {sort.name for sort in joint.sorts} == {"Desk", "Task", "Team"}


def test_a_member_that_a_rule_names_stays_put():
    first_team = Expr(terms.const(Team, 1))
    partial = step(0, lambda d, t: turn.value == first_team, [EFFECTS[2]])
    assert symmetry.families(office([toggle, take_turn], 1, (1, 2)))
    assert not symmetry.families(office([partial, take_turn], 1, (1, 2)))


def test_a_run_among_many_managers_is_real_and_shortest():
    system = two_phase(30, hasty)
    (query,) = system.queries
    moves = compiled.search(system).reached[query.violation]
    assert len(moves) == 3
    assert violates(system, query, moves)


@pytest.mark.parametrize(
    "pool",
    [
        {"fix": Fix.NONE, "slots": 2, "jobs": 2},
        {"fix": Fix.NONE, "jobs": 5, "schedds": 3},
        {"fix": Fix.PRIVATE_FIRST, "collectors": 2, "jobs": 2},
        {"fix": Fix.ATOMIC_FETCH, "slots": 3, "jobs": 1},
        {"fix": Fix.CLAIM_ID_JOIN, "jobs": 4, "schedds": 4, "features": [Feature.SCHEDD_FAILURE]},
    ],
)
def test_reduced_and_unreduced_searches_agree_on_pools(pool):
    system = pool_system(**pool)
    assert symmetry.families(system)
    assert_reduction_keeps_the_answers(system)
