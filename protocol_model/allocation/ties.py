"""Ties are branches: running code once for each way to break them, within a budget."""

import math
import struct
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from protocol_model.allocation.symmetry import Symmetry

T = TypeVar("T")

_RUNS_BEFORE_PROBING = 4


class Choose(Protocol):
    def __call__(self, options: Sequence[T]) -> T: ...


class LimitReached(Exception):
    """The search was cut, so what it found is not the whole. The text says which limit did it."""


@dataclass(frozen=True)
class Limits:
    max_states: int = 20_000
    max_branches: int = 50_000
    timeout: float = 120.0
    progress: Callable[[str], None] = field(default=lambda text: None, compare=False)
    """It is told, about once a second, how far a search has got."""
    clock: Callable[[], float] = field(default=time.monotonic, compare=False)

    @classmethod
    def given(cls, max_states: int | None, timeout: float | None) -> "Limits":
        """None keeps the default, which is CPU time, so that a machine's load cuts no search."""
        usual = cls(max_states or cls.max_states)
        if timeout is None:
            return replace(usual, clock=time.thread_time)
        return replace(usual, timeout=timeout)


class Ties:
    """The budget of one search, and the way it treats ties."""

    def __init__(
        self,
        limits: Limits,
        *,
        first_only: bool = False,
        draw: Random | None = None,
        reduce: bool = True,
        symmetry: "Symmetry | None" = None,
    ) -> None:
        self.limits, self.draw, self.symmetry = limits, draw, symmetry
        self.one_run = first_only or draw is not None
        """Follow one branch of each tie: the first, or one that is drawn."""
        self.reduce = reduce
        """Do not branch on an order that cannot change the result."""
        self.depth = 0
        """How many orders of turns are being tried. Inside one, every turn counts as a branch."""
        self._branches = 0
        self._told = limits.clock()
        self._deadline = self._told + limits.timeout
        self.states = 0

    def spend(self, branches: int = 0) -> None:
        self._branches += branches
        if self._branches > self.limits.max_branches:
            most = self.limits.max_branches
            raise LimitReached(f"the ties are too many to list (over {most:,} branches)")
        if (now := self.limits.clock()) > self._deadline:
            raise LimitReached("the search ran out of time")
        if now > self._told + 1:
            self._told = now
            self.limits.progress(f"states: {self.states:,}, branches: {self._branches:,}")

    def each(self, run: Callable[[Choose], T]) -> Iterator[T]:
        """What `run` returns for every sequence of answers to its calls of `choose`."""
        path = _Path()
        self.spend()
        yield run(self.draw.choice if self.draw else path)  # type: ignore[arg-type]
        runs = 1
        while not self.one_run and path.advance():
            self.spend(len(path.answers))
            yield run(path)
            if (runs := runs + 1) == _RUNS_BEFORE_PROBING:
                self._give_up_if_hopeless(run)

    def _give_up_if_hopeless(self, run: Callable[[Choose], object]) -> None:
        """Knuth's estimate of a tree's size: the product of the choices along a random path."""
        draw, sizes = Random(0), list[int]()

        def choose(options: Sequence[T]) -> T:
            sizes.append(len(options))
            return draw.choice(options)

        for _ in range(3):
            sizes.clear()
            run(choose)
            if math.prod(sizes) < 10 * self.limits.max_branches:
                return
        self.spend(self.limits.max_branches + 1)

    def in_some_order(self, tied: Sequence[T]) -> Sequence[T]:
        return self.draw.sample(tied, len(tied)) if self.draw else tied


def deal(
    total: int,
    most: Mapping[T, int],
    choose: Choose,
    alike: Mapping[T, Hashable] | None = None,
    on_skip: Callable[[], None] = lambda: None,
) -> Iterator[tuple[T, int]]:
    """One way to deal out `total`, with at most so many to each. Of those that are `alike`, a
    later one never gets more: that leaves out deals which differ only in who is who."""
    peers: dict[object, list[T]] = {}
    for each in most:
        peers.setdefault((alike[each], most[each]) if alike else each, []).append(each)
    others = sum(most.values())
    if len(peers) < len(most) and 0 < total < others:
        on_skip()
    for equal in peers.values():
        cap = most[equal[0]]
        others -= cap * len(equal)
        for place, each in enumerate(equal):
            least = max(0, math.ceil((total - others) / (len(equal) - place)))
            cap = choose(range(min(cap, total), least - 1, -1))
            total -= cap
            if cap:
                yield each, cap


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
