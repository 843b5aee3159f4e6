"""Ties are branches: running code once for each way to break them, within a budget."""

import struct
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

T = TypeVar("T")


class Choose(Protocol):
    def __call__(self, options: Sequence[T]) -> T: ...


class LimitReached(Exception):
    """The search was cut, so what it found is not the whole. The text says which limit did it."""


@dataclass(frozen=True)
class Limits:
    max_states: int = 20_000
    max_branches: int = 50_000
    timeout: float = 120.0

    @classmethod
    def given(cls, max_states: int | None, timeout: float | None) -> "Limits":
        """None keeps the default."""
        return cls(
            max_states or cls.max_states, timeout=cls.timeout if timeout is None else timeout
        )


class Ties:
    """The budget of one search, and the way it treats ties."""

    def __init__(self, limits: Limits, *, first_only: bool = False, reduce: bool = True) -> None:
        self.limits = limits
        self.first_only = first_only
        """Follow one branch of each tie, which gives one possible run."""
        self.reduce = reduce
        """Do not branch on an order that cannot change the result."""
        self.depth = 0
        """How many orders of turns are being tried. Inside one, every turn counts as a branch."""
        self._branches = 0
        self._deadline = time.monotonic() + limits.timeout

    def spend(self, branches: int = 0) -> None:
        self._branches += branches
        if self._branches > self.limits.max_branches:
            most = self.limits.max_branches
            raise LimitReached(f"the ties are too many to list (over {most:,} branches)")
        if time.monotonic() > self._deadline:
            raise LimitReached(f"the search took more than {self.limits.timeout:g} seconds")

    def each(self, run: Callable[[Choose], T]) -> Iterator[T]:
        """What `run` returns for every sequence of answers to its calls of `choose`."""
        path = _Path()
        self.spend()
        yield run(path)
        while not self.first_only and path.advance():
            self.spend(len(path.answers))
            yield run(path)


class _Path:
    """Repeats the answers so far and takes the first option after them, like an odometer."""

    def __init__(self) -> None:
        self.answers: list[int] = []
        self.sizes: list[int] = []
        self.asked = 0

    def __call__(self, options: Sequence[T]) -> T:
        if len(options) == 1:
            return options[0]
        if self.asked == len(self.answers):
            self.answers.append(0)
            self.sizes.append(len(options))
        self.asked += 1
        return options[self.answers[self.asked - 1]]

    def advance(self) -> bool:
        self.asked = 0
        while self.answers and self.answers[-1] + 1 == self.sizes[-1]:
            del self.answers[-1], self.sizes[-1]
        if self.answers:
            self.answers[-1] += 1
        return bool(self.answers)


def tiers(items: Sequence[T], key: Callable[[T], tuple[object, ...]]) -> list[list[T]]:
    """The items in rising order of their keys, with those that tie in one list."""
    by_key: dict[tuple[object, ...], list[T]] = {}
    for item in items:
        by_key.setdefault(key(item), []).append(item)
    return [by_key[each] for each in sorted(by_key)]


def single(number: float) -> float:
    """The number as a C float, in which near values become ties."""
    try:
        rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    except OverflowError:
        return number * float("inf")
    return rounded
