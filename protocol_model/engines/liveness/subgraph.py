"""Some of a state graph's edges, and the searches that liveness makes in them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra

from protocol_model.engines.state_graph import Flags, StateGraph

Edges = list[int]


class Subgraph:
    def __init__(self, graph: StateGraph, keep: Flags) -> None:
        self.graph = graph
        self.edges = np.flatnonzero(keep)
        self.source, self.target = graph.source[self.edges], graph.target[self.edges]

    @cached_property
    def _first_edge(self) -> NDArray[np.int64]:
        return np.concatenate(([0], np.cumsum(np.bincount(self.source, minlength=len(self.graph)))))

    def _matrix(self, entries: NDArray[Any], costs: NDArray[Any] | None = None) -> Any:
        """The adjacency matrix, with one more node that leads to `entries`."""
        targets = np.concatenate((self.target, entries)).astype(np.int32)
        weights = np.ones(len(targets))
        weights[len(self.target) :] += 0 if costs is None else costs
        first = np.append(self._first_edge, len(targets)).astype(np.int32)
        return csr_array((weights, targets, first), shape=(len(self.graph) + 1,) * 2)

    def reachable_from(self, starts: Flags) -> Flags:
        matrix = self._matrix(np.flatnonzero(starts))
        return self._flags(breadth_first_order(matrix, len(starts), return_predecessors=False))

    def leading_to(self, ends: Flags) -> Flags:
        size, entries = len(ends), np.flatnonzero(ends)
        rows = np.concatenate((self.target, np.full(len(entries), size, np.int32)))
        columns = np.concatenate((self.source, entries.astype(np.int32)))
        matrix = csr_array((np.ones(len(rows)), (rows, columns)), shape=(size + 1,) * 2)
        return self._flags(breadth_first_order(matrix, size, return_predecessors=False))

    def _flags(self, nodes: Any) -> Flags:
        flags = np.zeros(len(self.graph) + 1, np.bool_)
        flags[nodes] = True
        return flags[:-1]

    def components(self) -> NDArray[np.int32]:
        """By state, the number of its strongly connected component."""
        matrix = self._matrix(np.empty(0, np.int32))
        matrix.sum_duplicates()  # scipy's search goes wrong on parallel edges.
        return np.asarray(connected_components(matrix, connection="strong")[1][:-1], np.int32)

    def distances(self, costs: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """From the states whose cost is finite: each state's distance, and its predecessor."""
        entries = np.flatnonzero(np.isfinite(costs))
        distances, before = dijkstra(
            self._matrix(entries, costs[entries]), indices=[len(costs)], return_predecessors=True
        )
        return distances[0, :-1] - 1, before[0, :-1]

    def trace_back(self, before: NDArray[Any], state: int) -> tuple[int, Edges]:
        """The entry from which `distances` reached a state, and the edges between them."""
        edges = []
        while (previous := int(before[state])) != len(self.graph):
            first, last = self._first_edge[previous : previous + 2]
            edges.append(int(self.edges[first + np.argmax(self.target[first:last] == state)]))
            state = previous
        return state, edges[::-1]

    def path(self, start: int, ends: Flags) -> tuple[int, Edges]:
        """The nearest of `ends`, and a shortest way there."""
        distances, before = self.distances(only(start, len(ends)))
        end = int(np.argmin(np.where(ends, distances, np.inf)))
        return end, self.trace_back(before, end)[1]


def only(start: int, size: int) -> NDArray[np.float64]:
    """The costs for a search from one state."""
    return np.where(np.arange(size) == start, 0, np.inf)
