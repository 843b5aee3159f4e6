"""The states that have been found, each kept whole, in the order of their finding."""

from collections.abc import Callable

import numpy as np

from protocol_model.engines.compiled import table_kernels
from protocol_model.engines.compiled.moves import Expansion
from protocol_model.engines.compiled.native import Array, compiled
from protocol_model.engines.compiled.primitives import WINDOW
from protocol_model.spec.system import System

MOST_STATES = 2**31 - 1
_FIRST_BITS = 12
_SLICE = 1 << 16


def bytes_per_state(system: System) -> int:
    """At worst: the state, its parent, and its share of a table while that doubles."""
    return 8 * system.words + 4 + 24


class Store:
    """The arrays never move, so workers can read them while one adds to them.

    The operating system supplies their memory only as they fill.
    """

    def __init__(self, system: System, capacity: int) -> None:
        self.states = np.empty((capacity, system.words), np.uint64)
        self.parents = np.empty(capacity, np.uint32)
        self.states[0] = np.frombuffer(system.initial.to_bytes(8 * system.words, "little"), "<u8")
        self.count = 1
        self._native = compiled(system.words)
        self._table = _empty_table(1)
        self._grow(_FIRST_BITS, lambda _: None)

    def sift(self, found: Expansion) -> int:
        """Count the successors that may be new. Workers may do this at any time."""
        stored, table = self.count, self._table
        return self._native(
            table_kernels.sift,
            *(table, _bits(table), self.states, stored),
            *(found.successors, found.hashes, found.count, found.targets, found.doubtful),
        )

    def add(self, found: Expansion, doubtful: int, before_growing: Callable[[int], None]) -> None:
        """Store the new successors. `before_growing` is told of the bytes that a step will take."""
        needed = (2 * min(self.count + doubtful, len(self.states)) - 1).bit_length()
        if needed > _bits(self._table):
            self._grow(needed, before_growing)
        self.count = self._native(
            table_kernels.insert,
            *(self._table, _bits(self._table)),
            *(self.states, self.parents, self.count, len(self.states)),
            *(found.successors, found.origins, found.hashes, found.targets),
            *(found.doubtful, doubtful),
        )

    def _grow(self, bits: int, before_growing: Callable[[int], None]) -> None:
        before_growing(4 << bits)
        self._table = _empty_table(bits)
        hashes = np.empty(_SLICE + table_kernels.AHEAD, np.uint64)
        for first in range(0, self.count, _SLICE):
            before_growing(0)
            count = min(_SLICE, self.count - first)
            self._native(table_kernels.hash_states, self.states[first:], count, hashes)
            self._native(table_kernels.index, self._table, bits, hashes, first, count)

    def ancestry(self, state: int) -> list[int]:
        """The states on a shortest way from the first to this one."""
        way = [state]
        while way[-1]:
            way.append(int(self.parents[way[-1]]))
        return way[::-1]


def _empty_table(bits: int) -> Array:
    return np.zeros((1 << bits) + WINDOW - 1, np.uint32)


def _bits(table: Array) -> int:
    return (len(table) - WINDOW + 1).bit_length() - 1
