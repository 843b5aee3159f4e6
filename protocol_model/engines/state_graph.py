"""A whole state graph as arrays, on which terms are evaluated for many states at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol_model.spec.system import WORD_BITS, Goal, System
from protocol_model.spec.terms import Among, Apply, Const, Op, Read, Term

Flags = NDArray[np.bool_]
Numbers = NDArray[np.uint32]

_OPERATORS: dict[Op, np.ufunc] = {
    Op.AND: np.logical_and,
    Op.OR: np.logical_or,
    Op.EQUAL: np.equal,
    Op.LESS: np.less,
    Op.PLUS: np.add,
    Op.MINUS: np.subtract,
}
_SLICE = 1 << 17
"""The values of so many states stay in the processor's cache."""


@dataclass(frozen=True)
class EdgeSet:
    """Each move has a row of `bits`, with a bit for each state from which its edge is in the set.

    The first row is all zeros.
    """

    rows: NDArray[np.int64]
    bits: NDArray[np.uint8]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """As kernels take it."""
        return iter((self.rows * self.bits.shape[1], self.bits))

    def __or__(self, other: "EdgeSet") -> "EdgeSet":
        pairs = {(0, 0): 0}
        both = zip(self.rows.tolist(), other.rows.tolist(), strict=True)
        rows = np.array([pairs.setdefault(pair, len(pairs)) for pair in both], np.int64)
        return EdgeSet(rows, np.array([self.bits[one] | other.bits[two] for one, two in pairs]))

    def __invert__(self) -> "EdgeSet":
        return EdgeSet(self.rows + 1, np.concatenate((self.bits[:1], ~self.bits)))

    def has(self, state: int, move: int) -> bool:
        return bool(self.bits[self.rows[move], state // 8] >> state % 8 & 1)


class Marks(NamedTuple):
    """Where a situation arises."""

    states: Flags
    edges: EdgeSet


@dataclass(frozen=True, eq=False)
class StateGraph:
    system: System
    states: NDArray[np.uint64]
    """One row of words for each state, in breadth-first order; the first state is row 0."""
    first: NDArray[np.int64]
    """Where each state's edges begin, and where the last one's end."""
    target: Numbers
    """With `move`, one entry for each move that changes a state."""
    move: Numbers

    def __len__(self) -> int:
        return len(self.states)

    def source_of(self, edge: int) -> int:
        return int(np.searchsorted(self.first, edge, "right")) - 1

    def edges_of(self, moves: Sequence[bool] | Flags) -> EdgeSet:
        bits = np.repeat(np.array([[0], [255]], np.uint8), -(-len(self) // 8), axis=1)
        return EdgeSet(np.array(moves, np.int64), bits)

    def marks(self, goal: Goal) -> Marks:
        conditions = {term: n for n, term in enumerate(dict.fromkeys(goal.in_move.values()), 1)}
        rows = np.zeros(len(self.system.moves), np.int64)
        rows[list(goal.in_move)] = [conditions[term] for term in goal.in_move.values()]
        states = np.empty(len(self), np.bool_)
        bits = np.zeros((1 + len(conditions), -(-len(self) // 8)), np.uint8)
        for start in range(0, len(self), _SLICE):
            values = _Values(self.system, self.states[start : start + _SLICE])
            states[start : start + _SLICE] = values.where(goal.in_state)
            for term, row in conditions.items():
                packed = np.packbits(values.where(term), bitorder="little")
                bits[row, start // 8 :][: len(packed)] = packed
        return Marks(states, EdgeSet(rows, bits))


class _Values:
    """Cells are read as bytes where they fit, which numpy works on many times faster."""

    def __init__(self, system: System, states: NDArray[np.uint64]) -> None:
        self._system = system
        self._states = states
        self._known: dict[Term | int, Any] = {}

    def where(self, condition: Term) -> Flags:
        return np.broadcast_to(self._of(condition), len(self._states)).astype(np.bool_, copy=False)

    def _of(self, term: Term) -> Any:
        if term not in self._known:
            self._known[term] = self._evaluate(term)
        return self._known[term]

    def _evaluate(self, term: Term) -> Any:
        match term:
            case Const():
                return term.value
            case Read():
                return self._read(term)
            case Among():
                value = self._of(term.term)
                return reduce(np.logical_or, (value == option for option in term.values))
        assert isinstance(term, Apply)
        args = [self._of(arg) for arg in term.args]
        if term.op is Op.NOT:
            return np.logical_not(*args)
        if term.op in (Op.PLUS, Op.MINUS) or (term.op is Op.ITE and term.type is not bool):
            args = [np.asarray(each, np.int32) for each in args]
        return np.where(*args) if term.op is Op.ITE else reduce(_OPERATORS[term.op], args)

    def _read(self, read: Read) -> Any:
        cell = self._system.cells[read]
        byte, shift = divmod(cell.offset, 8)
        if shift + cell.width > 8:
            word, shift = divmod(cell.offset, WORD_BITS)
            return (self._states[:, word] >> shift & cell.mask).astype(np.int32)
        if byte not in self._known:
            self._known[byte] = self._states.view(np.uint8)[:, byte].copy()
        return self._known[byte] >> shift & cell.mask
