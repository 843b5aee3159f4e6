"""Decides liveness from the strongly connected components of a whole, unreduced state graph."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from protocol_model.engines.compiled.native import Array
from protocol_model.engines.liveness.cycles import Cycles
from protocol_model.engines.liveness.fairness import Obligations
from protocol_model.engines.liveness.idle_steps import IdleSteps
from protocol_model.engines.liveness.subgraph import Edges, Subgraph, Tree
from protocol_model.engines.search import Limits, Moves
from protocol_model.engines.state_graph import Marks, StateGraph
from protocol_model.engines.symmetry import unlike_indices
from protocol_model.spec.model import Fairness
from protocol_model.spec.properties import Liveness, NeverStuck
from protocol_model.spec.system import Goal


@dataclass(frozen=True)
class Lasso:
    moves: Moves
    loop: int | None
    """Where the cycle begins. It may be empty: then nothing more need happen. None if stuck."""


@dataclass(frozen=True)
class Finding:
    matters: bool
    counterexample: Lasso | None
    whole: bool = True


@dataclass(frozen=True)
class _Case:
    """A property, for particular subjects."""

    whenever: Marks
    eventually: Marks
    starts: Array
    """The states in which, or on the way to which, the premise arises."""
    arrivals: Array
    """By state, one more than the first such edge to it. Its source is the nearest."""
    idle: IdleSteps


class Judge:
    def __init__(self, graph: StateGraph, limits: Limits) -> None:
        self.graph = graph
        self.limits = limits
        self.obligations = Obligations(graph)
        moves = graph.system.moves
        self._rare = graph.edges_of([move.path.effects.rare for move in moves])
        self._whole = Subgraph(
            graph, np.ones(len(graph), np.bool_), graph.edges_of([False] * len(moves))
        )

    def decide(self, prop: Liveness | NeverStuck) -> Finding:
        lassos, matters, whole = [], False, True
        system = self.graph.system
        for subjects in unlike_indices(system.definition, [sort for _, sort in prop.subjects]):
            premise, goal = (system.goal(w, subjects) for w in (prop.watches[:1], prop.watches[1:]))
            if premise.impossible:
                continue
            if self.limits.late:
                whole = False
                break
            whenever, idle = self.graph.marks(premise), IdleSteps(self.graph, premise)
            whenever.states[idle.states] = True
            arrivals = self._whole.first_edges(whenever.edges, by_target=True)
            if (starts := np.flatnonzero(whenever.states | (arrivals > 0))).size:
                matters = True
                case = _Case(whenever, self.graph.marks(goal), starts, arrivals, idle)
                if isinstance(prop, NeverStuck):
                    lassos.append(self._stuck(case, goal))
                else:
                    lassos.append(self._starved(prop, case, goal))
        shortest = min(filter(None, lassos), key=lambda lasso: len(lasso.moves), default=None)
        return Finding(matters, shortest, whole)

    def _stuck(self, case: _Case, goal: Goal) -> Lasso | None:
        usual = replace(self._whole, barred=self._rare)
        goals = case.eventually.states | (usual.first_edges(case.eventually.edges) > 0)
        goals |= IdleSteps(self.graph, goal).usual().states
        stuck = case.starts[~usual.leading_to(goals)[case.starts]]
        if not stuck.size:
            return None
        end = int(stuck[np.argmin(self._costs(case, stuck))])
        return Lasso(self._way_to(end, case), None)

    def _starved(self, prop: Liveness, case: _Case, goal: Goal) -> Lasso | None:
        waiting = Subgraph(self.graph, ~case.eventually.states, case.eventually.edges)
        weak, strong = (
            self.obligations.of_kind(kind, prop.without)
            for kind in (Fairness.WEAK, Fairness.STRONG)
        )
        recurring, idle = None, case.idle
        if prop.again_and_again:
            idle = idle.usual(without=goal)
            states = idle.states if case.idle.states.any() else case.whenever.states
            recurring = Marks(states, case.whenever.edges)
        cycles = Cycles(self.obligations, weak, strong, recurring)
        region = Subgraph(
            self.graph, waiting.explore(case.starts).flags(), waiting.barred | self._rare
        )
        if not (fair := cycles.fair_states(region)).any():
            return None
        tree = waiting.explore(case.starts, self._costs(case, case.starts))
        entry = tree.nearest(fair)
        start, approach = tree.trace_back(entry)
        stem = self._way_to(start, case) + self._moves(approach)
        cycle = cycles.through(entry, replace(region, inside=fair))
        moves = self._moves(cycle)
        if recurring:
            moves = idle.added_to(moves, [entry, *self.graph.target[cycle].tolist()])
        return Lasso(stem + moves, len(stem))

    @cached_property
    def _from_first(self) -> Tree:
        return self._whole.explore(np.array([0]))

    def _costs(self, case: _Case, starts: Array) -> Array:
        """The length of a shortest run that ends in each as the premise arises."""
        depth, edges = self._from_first.distances(), case.arrivals[starts].astype(np.int64) - 1
        sources = np.searchsorted(self.graph.first, edges, "right") - 1
        here = depth[starts] + case.idle.states[starts]
        return np.where(case.whenever.states[starts], here, depth[sources] + 1)

    def _way_to(self, state: int, case: _Case) -> Moves:
        if case.whenever.states[state]:
            return self._moves(self._from_first.trace_back(state)[1]) + case.idle.one_in(state)
        last = int(case.arrivals[state]) - 1
        return self._moves([*self._from_first.trace_back(self.graph.source_of(last))[1], last])

    def _moves(self, edges: Edges) -> Moves:
        return tuple(int(self.graph.move[edge]) for edge in edges)
