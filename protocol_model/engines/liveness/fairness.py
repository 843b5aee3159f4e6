"""Which fairness obligations each state of a graph has, and which each edge meets."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from protocol_model.engines.liveness.subgraph import Subgraph
from protocol_model.engines.state_graph import Flags, StateGraph
from protocol_model.spec.instance import Index
from protocol_model.spec.model import Action, Fairness

Bits = NDArray[np.uint64]
"""Sets of obligations, one to a row of words."""
Obligation = tuple[Action, Index]


def any_bit(rows: Bits) -> Flags:
    return np.asarray(rows.any(axis=1))


def obligation(action: Action, arguments: Index) -> Obligation:
    return action, tuple(arguments[place] for place in action.fair_places)


class Obligations:
    def __init__(self, graph: StateGraph) -> None:
        self.graph = graph
        moves = graph.system.moves
        self._all = list(
            dict.fromkeys(
                obligation(move.action, move.arguments)
                for move in moves
                if move.action.fairness is not Fairness.NONE
            )
        )
        self._places = {each: place for place, each in enumerate(self._all)}
        self.met_by_move: Bits = np.array(
            [self._bits({obligation(move.action, move.arguments)}) for move in moves], np.uint64
        ).reshape(len(moves), len(self._bits(())))

    def _bits(self, chosen: Collection[Obligation]) -> Bits:
        row = np.zeros(len(self._all) // 64 + 1, np.uint64)
        for place in (self._places[each] for each in chosen if each in self._places):
            row[place // 64] |= np.uint64(1 << place % 64)
        return row

    def of_kind(self, kind: Fairness, without: Collection[str]) -> Bits:
        return self._bits(
            [
                each
                for each in self._all
                if each[0].fairness is kind and not each[0].may_stop(without)
            ]
        )

    @cached_property
    def due(self) -> Bits:
        """By state: the actions that can change it, however their free choices are answered.

        A choice is the environment's, so fairness must not force one answer. The answers of the
        paths that an action can take from one state form a binary tree, which is complete if the
        weights 2^-depth of its leaves add up to 1.
        """
        graph, moves = self.graph, self.graph.system.moves
        weights = np.array([0.5 ** len(move.path.answers) for move in moves])
        counts = any_bit(self.met_by_move)[graph.move] & ~graph.rare
        certain = np.flatnonzero(counts & (weights == 1)[graph.move])
        chosen = np.flatnonzero(counts & (weights < 1)[graph.move])
        numbers: dict[Obligation, int] = {}
        step = np.array([numbers.setdefault((m.action, m.arguments), len(numbers)) for m in moves])
        keys = graph.source[chosen].astype(np.int64) * len(numbers) + step[graph.move[chosen]]
        _, group = np.unique(keys, return_inverse=True)
        complete = np.bincount(group, weights[graph.move[chosen]])[group] >= 1
        edges = np.concatenate((certain, chosen[complete]))
        due = np.zeros((len(graph), self.met_by_move.shape[1]), np.uint64)
        for word in range(due.shape[1]):
            bits = self.met_by_move[graph.move[edges], word]
            np.bitwise_or.at(due[:, word], graph.source[edges], bits)
        due[self._in_mid_handler(due)] |= self._bits(
            [each for each in self._all if each[0].fairness is Fairness.WEAK and not each[0].urgent]
        )
        return due

    def _in_mid_handler(self, due: Bits) -> Flags:
        """The states that urgent steps are sure to lead on from. An action that only waits for
        those stays possible, so passing through such a state excuses none."""
        graph = self.graph
        passing = any_bit(due & self._bits([each for each in self._all if each[0].urgent]))
        urgent = np.array([move.action.urgent for move in graph.system.moves], bool)[graph.move]
        component = Subgraph(graph, urgent).components()
        passing[graph.source[urgent & (component[graph.source] == component[graph.target])]] = False
        return passing
