"""Some of a state graph's states and edges, and the searches that liveness makes in them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from protocol_model.engines.compiled.native import Array, Native
from protocol_model.engines.liveness import kernels
from protocol_model.engines.state_graph import EdgeSet, Flags, StateGraph

Edges = list[int]
_NO_EDGE = 2**32 - 1


@cache
def native() -> Native:
    return Native([kernels])


@dataclass(frozen=True)
class Tree:
    """What a breadth-first search has reached."""

    graph: StateGraph
    states: Array
    """The nearest first."""
    counts: list[int]
    """Of the states at each distance."""
    before: Array

    def flags(self) -> Flags:
        reached = np.zeros(len(self.graph), np.bool_)
        reached[self.states] = True
        return reached

    def distances(self) -> Array:
        distances = np.zeros(len(self.graph), np.int32)
        distances[self.states] = np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)
        return distances

    def nearest(self, ends: Flags) -> int:
        return int(self.states[np.argmax(ends[self.states])])

    def trace_back(self, state: int) -> tuple[int, Edges]:
        """The start from which a state was reached, and the edges between them."""
        edges = []
        while (edge := int(self.before[state])) != _NO_EDGE:
            edges.append(edge)
            state = self.graph.source_of(edge)
        return state, edges[::-1]


@dataclass(frozen=True)
class Subgraph:
    graph: StateGraph
    inside: Flags
    barred: EdgeSet

    def _run(self, kernel: Callable[..., int | None], *more: Array | int) -> int:
        graph, barred = self.graph, self.barred
        return native()(kernel, graph.first, graph.target, graph.move, *barred, *more)

    def explore(self, starts: Array, costs: Array | None = None) -> Tree:
        """A start with a cost is as far away as that."""
        unseen, counts, done, end = self.inside.copy(), list[int](), 0, 0
        queue, before = (np.empty(len(unseen), np.uint32) for _ in range(2))
        last = 0 if costs is None else int(costs.max(initial=0))
        while len(counts) <= last or done < end:
            if len(counts) <= last:
                new = starts if costs is None else starts[costs == len(counts)]
                new = new[unseen[new]]
                unseen[new], before[new], queue[end : end + len(new)] = False, _NO_EDGE, new
                end += len(new)
            counts.append(end - done)
            done, end = end, self._run(kernels.spread, unseen, before, queue, done, end)
        return Tree(self.graph, queue[:end], counts, before)

    def path(self, start: int, ends: Flags) -> tuple[int, Edges]:
        """The nearest of `ends`, and a shortest way there."""
        tree = self.explore(np.array([start]))
        end = tree.nearest(ends)
        return end, tree.trace_back(end)[1]

    def leading_to(self, ends: Flags) -> Flags:
        leads = ends.copy()
        while self._run(kernels.sweep_back, leads, len(leads)):
            pass
        return leads

    def first_edges(self, wanted: EdgeSet, *, by_target: bool = False) -> Array:
        """For each state, one more than the first such edge from it, or to it; else 0."""
        found = np.zeros(len(self.inside), np.uint32)
        if wanted.rows.any():
            self._run(kernels.first_edges, self.inside, *wanted, len(found), by_target, found)
        return found

    def components(self) -> Array:
        """By state: `FINISHED` plus one state of its strongly connected component, or 0."""
        count = len(self.inside)
        number = np.zeros(count, np.uint32)
        stack, frames = np.empty(count, np.uint32), np.empty(3 * count, np.uint32)
        self._run(kernels.components, self.inside, count, number, stack, frames)
        return number

    def met_within(self, components: Array, met_by_move: Array) -> Array:
        """At the state that stands for each component, the bits of the moves within it."""
        met = np.zeros(len(components), np.uint64)
        self._run(kernels.note_met, components, len(met), met_by_move, met)
        return met
