"""Decides liveness from the strongly connected components of a whole, unreduced state graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol_model.engines.liveness.fairness import Bits, Obligations, any_bit
from protocol_model.engines.liveness.subgraph import Edges, Subgraph, only
from protocol_model.engines.search import Limits, Moves
from protocol_model.engines.state_graph import Flags, StateGraph
from protocol_model.spec.model import Fairness
from protocol_model.spec.properties import Liveness, NeverStuck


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
class _Marks:
    """Where a situation arises."""

    states: Flags
    edges: Flags

    def __bool__(self) -> bool:
        return bool(self.states.any() or self.edges.any())


class Judge:
    def __init__(self, graph: StateGraph, limits: Limits) -> None:
        self.graph = graph
        self.limits = limits
        self.obligations = Obligations(graph)

    def decide(self, prop: Liveness | NeverStuck) -> Finding:
        lassos, matters, whole = [], False, True
        for whenever, eventually in self._cases(prop):
            if self.limits.late:
                whole = False
                break
            matters = True
            if isinstance(prop, NeverStuck):
                lassos.append(self._stuck(whenever, eventually))
            else:
                lassos.append(self._starved(prop, whenever, eventually))
        shortest = min(filter(None, lassos), key=lambda lasso: len(lasso.moves), default=None)
        return Finding(matters, shortest, whole)

    def _cases(self, prop: Liveness | NeverStuck) -> Iterator[tuple[_Marks, _Marks]]:
        graph, system = self.graph, self.graph.system
        for subjects in system.instance.indices(sort for _, sort in prop.subjects):
            premise, goal = (system.goal(w, subjects) for w in (prop.watches[:1], prop.watches[1:]))
            if premise.impossible:
                continue
            if whenever := _Marks(graph.states_that_meet(premise), graph.edges_that_meet(premise)):
                yield whenever, _Marks(graph.states_that_meet(goal), graph.edges_that_meet(goal))

    def _after(self, marks: _Marks) -> Flags:
        states = marks.states.copy()
        states[self.graph.target[marks.edges]] = True
        return states

    def _stuck(self, whenever: _Marks, eventually: _Marks) -> Lasso | None:
        graph = self.graph
        goals = eventually.states.copy()
        goals[graph.source[eventually.edges & ~graph.rare]] = True
        stuck = self._after(whenever) & ~Subgraph(graph, ~graph.rare).leading_to(goals)
        if not stuck.any():
            return None
        end = int(np.argmin(np.where(stuck, self._costs(whenever), np.inf)))
        return Lasso(self._moves(self._way_to(end, whenever)), None)

    def _starved(self, prop: Liveness, whenever: _Marks, eventually: _Marks) -> Lasso | None:
        graph, unmet = self.graph, ~eventually.states
        waiting = ~eventually.edges & unmet[graph.source] & unmet[graph.target]
        wait = Subgraph(graph, waiting)
        region = wait.reachable_from(self._after(whenever) & unmet)
        weak, strong = (
            self.obligations.of_kind(kind, prop.without)
            for kind in (Fairness.WEAK, Fairness.STRONG)
        )
        cycles = _Cycles(self.obligations, weak, strong, whenever if prop.again_and_again else None)
        fair, inner = cycles.fair_components(region, waiting & ~graph.rare)
        if not fair.any():
            return None
        distances, before = wait.distances(np.where(unmet, self._costs(whenever), np.inf))
        entry = int(np.argmin(np.where(fair, distances, np.inf)))
        start, approach = wait.trace_back(before, entry)
        stem = self._way_to(start, whenever) + approach
        return Lasso(self._moves(stem + cycles.through(entry, inner)), len(stem))

    @cached_property
    def _from_first(self) -> tuple[Subgraph, NDArray[Any], NDArray[Any]]:
        whole = Subgraph(self.graph, np.ones(len(self.graph.move), np.bool_))
        return whole, *whole.distances(only(0, len(self.graph)))

    def _costs(self, marks: _Marks) -> NDArray[np.float64]:
        """By state: the length of a shortest run that ends there as the situation arises."""
        graph, depth = self.graph, self._from_first[1]
        costs = np.where(marks.states, depth, np.inf)
        np.minimum.at(costs, graph.target[marks.edges], depth[graph.source[marks.edges]] + 1)
        return costs

    def _way_to(self, state: int, marks: _Marks) -> Edges:
        whole, _, before = self._from_first
        if marks.states[state]:
            return whole.trace_back(before, state)[1]
        # Edges are in breadth-first order, so the first has the nearest source.
        last = int(np.argmax(marks.edges & (self.graph.target == state)))
        return [*whole.trace_back(before, int(self.graph.source[last]))[1], last]

    def _moves(self, edges: Edges) -> Moves:
        return tuple(int(self.graph.move[edge]) for edge in edges)


@dataclass(frozen=True)
class _Cycles:
    obligations: Obligations
    weak: Bits
    strong: Bits
    recurring: _Marks | None
    """What must arise on the cycle, if anything."""

    def fair_components(self, region: Flags, usable: Flags) -> tuple[Flags, Flags]:
        """The states in which a fair run can stay for ever, and the edges that it can use."""
        graph, due = self.obligations.graph, self.obligations.due
        while True:
            usable = usable & region[graph.source] & region[graph.target]
            component = Subgraph(graph, usable).components()
            usable &= component[graph.source] == component[graph.target]
            home = component[graph.source[usable]]
            met = _union_by(home, self._met(usable), len(graph) + 1)
            doomed = region & any_bit(due & self.strong & ~met[component])
            if not doomed.any():
                break
            region = region & ~doomed
        excused = _union_by(component[region], ~due[region], len(graph) + 1)
        fair = ~any_bit(self.weak & ~met & ~excused)
        if self.recurring is not None:
            recurs = np.zeros_like(fair)
            recurs[component[self.recurring.states & region]] = True
            recurs[component[graph.source[self.recurring.edges & usable]]] = True
            fair &= recurs
        return region & fair[component], usable

    def _met(self, edges: Flags | Edges) -> Bits:
        return self.obligations.met_by_move[self.obligations.graph.move[edges]]

    def through(self, entry: int, inner: Flags) -> Edges:
        """A fair cycle: it makes one detour after another, until no obligation is left."""
        graph = self.obligations.graph
        inside = Subgraph(graph, inner)
        home = np.arange(len(graph)) == entry
        here, walk = entry, Edges()
        while True:
            cycle = walk + inside.path(here, home)[1]
            if (wanted := self._still_wanted(entry, cycle)) is None:
                return cycle
            edges = wanted.edges & inner
            ends = wanted.states.copy()
            ends[graph.source[edges]] = True
            here, detour = inside.path(here, ends)
            walk += detour
            if not wanted.states[here]:
                walk.append(int(np.argmax(edges & (graph.source == here))))
                here = int(graph.target[walk[-1]])

    def _still_wanted(self, entry: int, cycle: Edges) -> _Marks | None:
        graph, due = self.obligations.graph, self.obligations.due
        states = [entry, *graph.target[cycle]]
        recurring = self.recurring
        if recurring and not (recurring.states[states].any() or recurring.edges[cycle].any()):
            return recurring
        owed = self.weak & np.bitwise_and.reduce(due[states])
        owed |= self.strong & np.bitwise_or.reduce(due[states])
        owed &= ~np.bitwise_or.reduce(self._met(cycle))
        if not owed.any():
            return None
        word = int(np.argmax(owed != 0))
        bit = np.uint64(int(owed[word]) & -int(owed[word]))
        excuses = (self.weak[word] & bit & ~due[:, word]) != 0
        return _Marks(excuses, ((self.obligations.met_by_move[:, word] & bit) != 0)[graph.move])


def _union_by(component: NDArray[Any], rows: Bits, count: int) -> Bits:
    joined = np.zeros((count, rows.shape[1]), np.uint64)
    for word in range(rows.shape[1]):
        np.bitwise_or.at(joined[:, word], component, rows[:, word])
    return joined
