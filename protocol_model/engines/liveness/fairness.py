"""Which fairness obligations each state of a graph has, and which each move meets."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from protocol_model.engines.liveness import kernels
from protocol_model.engines.liveness.subgraph import Subgraph, native
from protocol_model.engines.state_graph import Flags, StateGraph
from protocol_model.spec.instance import Index
from protocol_model.spec.model import Action, Fairness

Bits = NDArray[np.uint64]
"""Sets of obligations. Each row has one word of every set."""
Obligation = tuple[Action, Index]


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
        by_move = [self._bits({obligation(move.action, move.arguments)}) for move in moves]
        words = len(self._bits(()))
        self.met_by_move: Bits = np.array(by_move, np.uint64).reshape(len(moves), words).T.copy()

    def _bits(self, chosen: Collection[Obligation]) -> Bits:
        words = np.zeros(len(self._all) // 64 + 1, np.uint64)
        for place in (self._places[each] for each in chosen if each in self._places):
            words[place // 64] |= np.uint64(1 << place % 64)
        return words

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
        shares = (0 if m.path.effects.rare else kernels.WHOLE >> len(m.path.answers) for m in moves)
        weight, numbers = np.fromiter(shares, np.uint64), dict[Obligation, int]()
        steps = (numbers.setdefault((m.action, m.arguments), len(numbers)) for m in moves)
        step, sums = np.fromiter(steps, np.uint32), np.zeros(len(moves), np.uint64)
        due = np.zeros((len(self.met_by_move), len(graph)), np.uint64)
        for rows in zip(self.met_by_move, due, strict=True):
            native()(
                kernels.note_due, graph.first, graph.move, len(graph), step, weight, sums, *rows
            )
        waiting = [o for o in self._all if o[0].waits_out_urgent_steps]
        due[:, self._in_mid_handler(due)] |= self._bits(waiting)[:, None]
        return due

    def _in_mid_handler(self, due: Bits) -> Flags:
        """The states that urgent steps are sure to lead on from. An action that only waits for
        those stays possible, so passing through such a state excuses none."""
        graph, urgent = self.graph, self._bits([each for each in self._all if each[0].urgent])
        passing: Flags = np.asarray((due & urgent[:, None]).any(axis=0))
        others = graph.edges_of([not move.action.urgent for move in graph.system.moves])
        roots = Subgraph(graph, np.ones_like(passing), others).components() - kernels.FINISHED
        on_cycle: Flags = roots != np.arange(len(graph), dtype=np.uint32)
        on_cycle[roots[on_cycle]] = True
        return passing & ~on_cycle
