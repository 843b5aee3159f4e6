"""The types and instructions that kernels may use. `translator` gives them their meaning.

A kernel's `int` has 64 bits and wraps around. It is signed in comparisons and unsigned in `>>`.
"""

from typing import Protocol, cast

LANES = 16
WINDOW = 4


class Words(Protocol):
    """An array of 64-bit integers."""

    def __getitem__(self, index: int, /) -> int: ...
    def __setitem__(self, index: int, value: int, /) -> None: ...


class Numbers(Words, Protocol):
    """An array of unsigned 32-bit integers."""


class Vectors(Words, Protocol):
    """An array whose items are `LANES` words each. Operators work on each lane."""


class Machine(Protocol):
    def trailing_zeros(self, word: int, /) -> int: ...
    def nonzero_lanes(self, vector: int, /) -> int: ...
    def prefetch(self, array: Words, index: int, /) -> None: ...
    def first_below(self, array: Numbers, index: int, tag: int, most: int, /) -> int: ...
    def as_vectors(self, array: Words, /) -> Vectors: ...


machine = cast(Machine, None)
