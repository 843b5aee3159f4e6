"""A whole state graph as arrays, on which terms are evaluated for all states at once."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol_model.spec.system import WORD_BITS, Goal, System
from protocol_model.spec.terms import Among, Apply, Const, Op, Read, Term

Flags = NDArray[np.bool_]
Numbers = NDArray[np.int32]

_OPERATORS: dict[Op, np.ufunc] = {
    Op.AND: np.logical_and,
    Op.OR: np.logical_or,
    Op.EQUAL: np.equal,
    Op.LESS: np.less,
    Op.PLUS: np.add,
    Op.MINUS: np.subtract,
}


@dataclass(frozen=True, eq=False)
class StateGraph:
    system: System
    states: NDArray[np.uint64]
    """One row of words for each state, in breadth-first order; the first state is row 0."""
    source: Numbers
    """Ascending. With `target` and `move`, one entry for each move that changes a state."""
    target: Numbers
    move: Numbers

    def __len__(self) -> int:
        return len(self.states)

    def states_that_meet(self, goal: Goal) -> Flags:
        return self._where(goal.in_state, self.states)

    def edges_that_meet(self, goal: Goal) -> Flags:
        met = np.zeros(len(self.move), np.bool_)
        for condition in dict.fromkeys(goal.in_move.values()):
            moves = np.zeros(len(self.system.moves), np.bool_)
            moves[[number for number, term in goal.in_move.items() if term is condition]] = True
            edges = np.flatnonzero(moves[self.move])
            met[edges] = self._where(condition, self.states[self.source[edges]])
        return met

    @cached_property
    def rare(self) -> Flags:
        """The edges that liveness assumes to be taken only finitely often."""
        return np.array([m.path.effects.rare for m in self.system.moves], np.bool_)[self.move]

    def _where(self, condition: Term, rows: NDArray[np.uint64]) -> Flags:
        return np.broadcast_to(self._evaluate(condition, rows), len(rows)).astype(np.bool_)

    def _evaluate(self, term: Term, rows: NDArray[np.uint64]) -> Any:
        match term:
            case Const():
                return term.value
            case Read():
                cell = self.system.cells[term]
                word, shift = divmod(cell.offset, WORD_BITS)
                return (rows[:, word] >> shift & cell.mask).astype(np.int32)
            case Among():
                value = self._evaluate(term.term, rows)
                return reduce(np.logical_or, (value == option for option in term.values))
        assert isinstance(term, Apply)
        args = (self._evaluate(arg, rows) for arg in term.args)
        if term.op is Op.NOT:
            return np.logical_not(*args)
        return np.where(*args) if term.op is Op.ITE else reduce(_OPERATORS[term.op], args)
