"""Enumerates every interleaving into a networkx graph, breadth first."""

from itertools import pairwise

import networkx as nx
import numpy as np

from protocol_model.engines.graph.python_code import compile_moves
from protocol_model.engines.resources import free_addresses, free_memory
from protocol_model.engines.search import (
    ALL_VIOLATED,
    TIME_LIMIT,
    Limits,
    Moves,
    Search,
    state_limit,
)
from protocol_model.engines.state_graph import StateGraph
from protocol_model.spec.system import WORD_BITS, Goal, System

BYTES_PER_STATE = 8_000
"""A state with ten edges takes about 4,400, so the default limit leaves room to spare."""
_STATES_BETWEEN_REPORTS = 1024


def search(system: System, limits: Limits | None = None, *, keep_graph: bool = False) -> Search:
    """Look for each query's goals. Without `keep_graph`, stop once every query is violated."""
    enumeration = Enumeration(system)
    cut = enumeration.run(limits or Limits(), stop_early=not keep_graph)
    return Search(
        len(enumeration.states),
        enumeration.transitions,
        enumeration.depth,
        enumeration.shortest_runs(),
        cut,
        graph=enumeration.as_arrays() if keep_graph and not cut else None,
    )


class Enumeration:
    """Node n of `graph` is the packed state `states[n]`. An edge lists its `moves`."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.graph: nx.DiGraph[int] = nx.DiGraph()
        self.graph.add_node(0)
        self.states = [system.initial]
        self.transitions = 0
        self.depth = 0
        self._nodes = {system.initial: 0}
        self._goals = system.goals
        self._expand = compile_moves(system, self._goals)
        self._met: dict[Goal, tuple[int, int, int | None]] = {}
        """For each goal: the length of the run, its last node, and any move after that."""

    def run(self, limits: Limits, *, stop_early: bool) -> str | None:
        most = limits.max_states or int(min(free_memory(), free_addresses()) // BYTES_PER_STATE)
        queries = self.system.queries
        level = range(1)
        while level:
            for node in level:
                self._visit(node)
                if node % _STATES_BETWEEN_REPORTS == 0:
                    limits.progress(len(self.states), self.depth)
                if len(self.states) > most or limits.late:
                    self._wind_up(range(node + 1, level.stop))
                    return state_limit(most) if len(self.states) > most else TIME_LIMIT
            level = range(level.stop, len(self.states))
            if level:
                if stop_early and queries and all(q.violation in self._met for q in queries):
                    return ALL_VIOLATED
                self.depth += 1
        return None

    def _visit(self, node: int) -> None:
        met: dict[int, int | None] = {}
        edges: dict[int, list[int]] = {}
        for move, state in self._expand(self.states[node], met):
            target = self._nodes.setdefault(state, len(self.states))
            if target == len(self.states):
                self.states.append(state)
            if target != node:
                edges.setdefault(target, []).append(move)
                self.transitions += 1
        self.graph.add_edges_from((node, to, {"moves": moves}) for to, moves in edges.items())
        self._note(node, met)

    def _wind_up(self, unvisited: range) -> None:
        """The rest of the level must be looked at, or `depth` and "shortest" would be untrue."""
        in_state = compile_moves(self.system, self._goals, with_moves=False)
        for node in unvisited:
            met: dict[int, int | None] = {}
            in_state(self.states[node], met)
            self._note(node, met)

    def _note(self, node: int, met: dict[int, int | None]) -> None:
        for number, last in met.items():
            goal, length = self._goals[number], self.depth + (last is not None)
            if goal not in self._met or length < self._met[goal][0]:
                self._met[goal] = (length, node, last)

    def shortest_runs(self) -> dict[Goal, Moves]:
        runs = {}
        for goal, (_, node, last) in self._met.items():
            nodes = nx.shortest_path(self.graph, 0, node)
            moves = tuple(self.graph.edges[edge]["moves"][0] for edge in pairwise(nodes))
            runs[goal] = moves if last is None else (*moves, last)
        return runs

    def as_arrays(self) -> StateGraph:
        size = self.system.words * WORD_BITS // 8
        packed = b"".join(state.to_bytes(size, "little") for state in self.states)
        edges = [
            number
            for source, targets in self.graph.adjacency()
            for target, edge in targets.items()
            for move in edge["moves"]
            for number in (source, target, move)
        ]
        source, target, move = np.array(edges, np.uint32).reshape(-1, 3).T.copy()
        states = np.frombuffer(packed, "<u8").reshape(len(self.states), -1)
        first = np.searchsorted(source, np.arange(len(states) + 1))
        return StateGraph(self.system, states, first, target, move)
