"""The types and instructions that kernels may use. `translator` gives them their meaning.

A kernel's `int` has 64 bits and wraps around. It is signed in comparisons and unsigned in `>>`.
"""

from typing import Protocol, cast

WORDS = 1
"""The words of a state. `native` puts in the true number."""
LANES = 16
WINDOW = 4


class Words(Protocol):
    """An array of 64-bit integers."""

    def __getitem__(self, index: int, /) -> int: ...
    def __setitem__(self, index: int, value: int, /) -> None: ...


class Numbers(Words, Protocol):
    """An array of unsigned 32-bit integers."""


class Bytes(Words, Protocol):
    """An array of unsigned 8-bit integers."""


class Vectors(Words, Protocol):
    """An array whose items are `LANES` words each. Operators work on each lane."""


class Machine(Protocol):
    def trailing_zeros(self, word: int, /) -> int: ...

    def nonzero_lanes(self, vector: int, /) -> int:
        """A bit for each lane."""

    def prefetch(self, array: Words, index: int, /) -> None:
        """The index may be out of bounds."""

    def first_tagged(self, array: Numbers, index: int, tag: int, mask: int, /) -> int:
        """Which of `WINDOW` items is the first to equal `tag` above `mask`; if none, the last."""

    def as_vectors(self, array: Words, /) -> Vectors: ...


machine = cast(Machine, None)
