import networkx as nx
import pytest
from hypothesis import given, settings

from protocol_model.engines import graph, replay
from protocol_model.engines.liveness import Judge
from protocol_model.engines.search import Limits
from protocol_model.spec import (
    Event,
    Fairness,
    Instance,
    Liveness,
    Model,
    NeverStuck,
    Variable,
    action,
    at,
    choose,
    in_state,
    only_finitely_often,
    require,
)
from protocol_model.spec.definition import define
from protocol_model.spec.interpreter import State
from protocol_model.spec.system import System
from tests.engines.random_models import random_system, seeds

door, inside = Variable("door", bool), Variable("inside", bool)
outside = in_state()(lambda: not inside.value)
got_in = in_state()(lambda: inside.value)
gets_in = Liveness("gets-in", "", outside, [got_in])
can_get_in = NeverStuck("can-get-in", "", outside, [got_in])


def decide(actions, claim=gets_in):
    system = System(define(Model(actions), Instance({}), [claim]))
    lasso = (
        Judge(graph.search(system, keep_graph=True).graph, Limits()).decide(claim).counterexample
    )
    if lasso:
        assert replay.failure(system, claim, replay.perform(system, lasso.moves, lasso.loop))
    return lasso


def swinging(*, rarely=False):
    @action(by="wind", fair=Fairness.WEAK)
    def swing():
        if rarely and door.value:
            only_finitely_often()
        door.value = not door.value

    return swing


def entering(fairness, willing=lambda: True):
    @action(by="guest", fair=fairness)
    def enter():
        require(door.value, willing())
        inside.value = True

    return enter


@pytest.mark.parametrize(("fairness", "starves"), [(Fairness.WEAK, True), (Fairness.STRONG, False)])
def test_only_strong_fairness_gets_through_a_swinging_door(fairness, starves):
    lasso = decide([swinging(), entering(fairness)])
    assert bool(lasso) == starves
    assert not lasso or (len(lasso.moves), lasso.loop) == (2, 0)


def test_a_rare_step_makes_no_cycle():
    assert not decide([swinging(rarely=True), entering(Fairness.WEAK)])


def test_a_run_may_stop_where_no_fair_action_is_possible():
    lasso = decide([swinging(rarely=True), entering(Fairness.NONE)])
    assert (len(lasso.moves), lasso.loop) == (1, 1)


def test_fairness_does_not_force_the_answer_to_a_free_choice():
    assert decide([swinging(), entering(Fairness.STRONG, lambda: choose("willing"))])


def test_an_actor_that_may_stop_has_no_fairness():
    claim = Liveness("alone", "", outside, [got_in], without=["wind"])
    assert decide([swinging(), entering(Fairness.STRONG)], claim)


@pytest.mark.parametrize(("ends", "starves"), [(True, False), (False, True)])
def test_urgent_steps_excuse_a_weakly_fair_action_only_if_they_never_end(ends, starves):
    busy, beat = Variable("busy", bool), Variable("beat", bool)

    @action(by="host", fair=Fairness.WEAK)
    def begin():
        busy.value = True

    @action(by="host", fair=Fairness.WEAK, urgent=True)
    def go_on():
        require(busy.value)
        busy.value, beat.value = not ends, not beat.value

    @action(by="guest", fair=Fairness.WEAK)
    def enter():
        inside.value = True

    assert bool(decide([begin, go_on, enter])) == starves
    system = System(define(Model([begin, go_on, enter]), Instance({}), [gets_in]))
    first = state = State.first(system.definition)
    firings = []
    for _ in range(4 if ends else 3):
        firings.append(next(each for each in state.all_firings() if each.action is not enter))
        state = firings[-1].after
    without_entering = replay.Run(first, firings, loop=0 if ends else 1)
    assert firings[without_entering.loop].before == state
    assert bool(replay.failure(system, gets_in, without_entering)) == starves


def test_stuck_is_told_apart_from_finished_and_from_slow():
    assert not decide([swinging(), entering(Fairness.NONE)], can_get_in)
    assert decide([swinging(), entering(Fairness.WEAK, lambda: False)], can_get_in).loop is None


knock = Event("knock")
knocked = at(knock)(lambda: True)


def knocking(*, rarely=False):
    @action(by="guest")
    def knock_at_the_open_door():
        require(door.value)
        if rarely:
            only_finitely_often()
        knock()

    return knock_at_the_open_door


@pytest.mark.parametrize(
    "claim",
    [
        Liveness("heard", "", knocked, [got_in]),
        Liveness("heard-at-last", "", knocked, [got_in], again_and_again=True),
        NeverStuck("can-be-heard", "", knocked, [got_in]),
    ],
)
def test_a_premise_counts_in_a_step_that_changes_nothing(claim):
    assert decide([swinging(), knocking()], claim)
    assert not decide([swinging(), knocking(), entering(Fairness.STRONG)], claim)
    must_recur = getattr(claim, "again_and_again", False)
    assert bool(decide([swinging(), knocking(rarely=True)], claim)) != must_recur


def test_a_step_that_changes_nothing_can_be_the_way_out():
    claim = NeverStuck("can-knock", "", outside, [knocked])
    assert not decide([swinging(), knocking()], claim)
    assert decide([swinging(), knocking(rarely=True)], claim)


def naive_graph(system):
    first = State.first(system.definition)
    found, queue = nx.MultiDiGraph(), [first]
    found.add_node(tuple(first.values.values()), state=first)
    for state in queue:
        for firing in state.all_firings():
            before, after = (tuple(each.values.values()) for each in (state, firing.after))
            if after not in found:
                found.add_node(after, state=firing.after)
                queue.append(firing.after)
            found.add_edge(before, after, firing=firing)
    return found


def has_fair_cycle(part, recurs):
    for nodes in nx.strongly_connected_components(part):
        inner = part.subgraph(nodes)
        firings = [firing for _, _, firing in inner.edges(data="firing") if replay._counts(firing)]
        met = {replay.obligation(each.action, each.arguments) for each in firings}
        unmet = {node: replay.due_in(part.nodes[node]["state"]) - met for node in nodes}
        doomed = {n for n in nodes if any(a.fairness is Fairness.STRONG for a, _ in unmet[n])}
        if doomed:
            if has_fair_cycle(inner.subgraph(nodes - doomed), recurs):
                return True
        elif recurs(inner) and not any(
            a.fairness is Fairness.WEAK for a, _ in set.intersection(*unmet.values())
        ):
            return True
    return False


def naively_starves(whole, claim, subjects):
    premise, goal = claim.watches

    def states(part, watch):
        return {node for node, state in part.nodes(data="state") if state.shows(watch, subjects)}

    def edges(part, watch):
        found = part.edges(keys=True, data="firing")
        return [e[:3] for e in found if watch.situation.event and e[3].shows(watch, subjects)]

    part = whole.copy()
    part.remove_edges_from(edges(whole, goal))
    part.remove_nodes_from(states(whole, goal))
    starts = (states(whole, premise) | {e[1] for e in edges(whole, premise)}) & set(part)
    part = part.subgraph(starts.union(*(nx.descendants(part, node) for node in starts))).copy()
    rare = [e[:3] for e in part.edges(keys=True, data="firing") if e[3].path.effects.rare]
    part.remove_edges_from(rare)
    return has_fair_cycle(
        part, lambda c: not claim.again_and_again or states(c, premise) or edges(c, premise)
    )


@settings(max_examples=50)
@given(seeds)
def test_random_models_agree_with_a_search_written_with_networkx(seed):
    system = random_system(seed, urgent=seed % 2)
    found = graph.search(system, Limits(max_states=100), keep_graph=True)
    if found.cut:
        return
    whole, judge = naive_graph(system), Judge(found.graph, Limits())
    for claim in system.definition.properties[2:]:
        lasso = judge.decide(claim).counterexample
        if lasso:
            assert replay.failure(system, claim, replay.perform(system, lasso.moves, lasso.loop))
        if isinstance(claim, Liveness):
            cases = system.instance.indices(sort for _, sort in claim.subjects)
            assert bool(lasso) == any(naively_starves(whole, claim, case) for case in cases)
