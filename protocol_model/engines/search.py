"""What every enumerating engine is given, and what it returns."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from threading import TIMEOUT_MAX, Event
from typing import TYPE_CHECKING

from protocol_model.spec.system import Goal

if TYPE_CHECKING:
    from protocol_model.engines.state_graph import StateGraph

Moves = tuple[int, ...]
"""A run from the first state, as numbers of the system's moves."""


class Budget:
    """CPU time for the thread that makes it, so that no other work on the machine uses it up."""

    def __init__(self, seconds: float = inf) -> None:
        self.seconds = seconds
        self._ends = time.thread_time() + seconds

    @property
    def left(self) -> float:
        return inf if self._ends == inf else self._ends - time.thread_time()

    def charge(self, seconds: float) -> None:
        """For what another thread has done in its place."""
        self._ends -= seconds


@dataclass(frozen=True)
class Limits:
    max_states: int | None = None
    """None: as many as fit in memory."""
    deadline: float | None = None
    """On the clock of `time.monotonic`. Only the user sets one."""
    progress: Callable[[int, int], None] = lambda states, depth: None
    stop: Event | None = None
    """Set by another thread, it ends the work as the deadline does."""
    budget: Budget = field(default_factory=Budget)

    @property
    def left(self) -> float:
        return inf if self.deadline is None else self.deadline - time.monotonic()

    @property
    def late(self) -> bool:
        is_stopped = self.stop is not None and self.stop.is_set()
        return is_stopped or self.left <= 0 or self.budget.left <= 0

    @property
    def cause(self) -> str:
        """Of being late."""
        is_spent = self.budget.left <= 0
        return f"the limit of {self.budget.seconds:g} s of CPU time" if is_spent else TIME_LIMIT

    def within(self, seconds: float | None) -> "Limits":
        if seconds is None or seconds > self.left:
            return self
        return replace(self, deadline=time.monotonic() + min(seconds, TIMEOUT_MAX / 2))


@dataclass(frozen=True)
class Search:
    states: int
    transitions: int
    """Moves that change the state, summed over the states that were expanded."""
    depth: int
    """Every run of up to this many steps has been looked at."""
    reached: Mapping[Goal, Moves]
    """A shortest run to each violation and premise that was met."""
    cut: str | None
    """Why some states were left out, as in "the limit of 1,000 states"; None if none was."""
    reductions: tuple[str, ...] = ()
    graph: "StateGraph | None" = None
    """Every state and transition, unreduced, if that was asked for and the search was whole."""


ALL_VIOLATED = "every property is violated"
TIME_LIMIT = "the time limit"


def state_limit(states: int) -> str:
    return f"the limit of {states:,} states"
