"""Steps that leave the state as it was. They are no edges, yet a situation can arise in one."""

from collections.abc import Sequence

import numpy as np

from protocol_model.engines.search import Moves
from protocol_model.engines.state_graph import Flags, StateGraph
from protocol_model.spec import terms
from protocol_model.spec.simplify import given
from protocol_model.spec.system import Goal, Move
from protocol_model.spec.terms import FALSE, Const, Term


class IdleSteps:
    """Those in which a goal is met."""

    def __init__(self, graph: StateGraph, goal: Goal) -> None:
        self._graph = graph
        idle = {n: _while_idle(graph.system.moves[n], when) for n, when in goal.in_move.items()}
        self._when = {n: when for n, when in idle.items() if when is not FALSE}
        self._marked = graph.marks(Goal(FALSE, self._when)).edges
        packed = np.bitwise_or.reduce(self._marked.bits)
        self.states: Flags = np.unpackbits(packed, count=len(graph), bitorder="little") > 0
        """Those in which one is possible."""

    def usual(self, without: Goal | None = None) -> "IdleSteps":
        """Those that are not rare, and do not meet this other goal."""
        other = without.in_move if without else {}
        usual = {
            number: terms.conjoin((when, terms.negate(other.get(number, FALSE))))
            for number, when in self._when.items()
            if not self._graph.system.moves[number].path.effects.rare
        }
        return IdleSteps(self._graph, Goal(FALSE, usual))

    def one_in(self, state: int) -> Moves:
        return next(((move,) for move in self._when if self._marked.has(state, move)), ())

    def added_to(self, run: Moves, states: Sequence[int]) -> Moves:
        """The run through these states, with an idle step in the first that has one."""
        place = next((n for n, state in enumerate(states) if self.states[state]), 0)
        return run[:place] + self.one_in(states[place]) + run[place:]


def _while_idle(move: Move, condition: Term) -> Term:
    """Most moves store a constant that their guard excludes, which makes this false."""
    condition = terms.conjoin((*move.guard, condition))
    for cell, new in move.updates.items():
        if isinstance(new, Const):
            condition = given(condition, cell, new.value)
        if condition is FALSE:
            return FALSE
    return terms.conjoin((condition, *(terms.equal(*each) for each in move.updates.items())))
