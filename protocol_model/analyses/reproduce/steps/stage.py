"""A real pool in which daemons are being held back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool, Stalled
from protocol_model.analyses.reproduce.daemons.relay import (
    PRIVATE_QUERY,
    PUBLIC_QUERY,
    Call,
    Command,
)
from protocol_model.analyses.reproduce.steps.layout import queries

QUERIES = PRIVATE_QUERY | PUBLIC_QUERY
BETWEEN_TOOLS = 0.5
"""Seconds between two runs of a tool that is asked until it gives some answer."""
CYCLE_BEGINS = "Started Negotiation Cycle"
MOST_CYCLES = 24
"""How many are made to fail, at most, before one does what the trace needs."""


class Missed(Stalled):
    """The daemons did not take a step of the trace."""


@dataclass
class Stage:
    """A pool, and what is being held back in it."""

    pool: PrivatePool
    wait: Callable[[Callable[[], object], str], object]
    """It gives up as soon as the logs leave the trace."""
    calls: dict[str, Call] = field(default_factory=dict)
    requests: dict[str, Call] = field(default_factory=dict)
    """For each job, its last request that was delivered."""
    sessions: dict[str, bytes] = field(default_factory=dict)
    """For each job, that of its claim."""
    answers: dict[str, dict[str, int]] = field(default_factory=dict)
    """The free choices so far, by startd."""
    marks: dict[str, dict[Call, int]] = field(default_factory=dict)
    turn_began: float = 0.0

    def expect(self, test: Callable[[], object], what: str) -> None:
        """Wait for something that the model says must come."""
        try:
            self.wait(test, what)
        except Stalled:
            raise Missed(what) from None

    def hold_negotiator(self, first: frozenset[Command]) -> None:
        """From the first query of a cycle on, each of its queries waits."""
        links = [relay for name, relay in self.pool.relays.items() if name.startswith(NEGOTIATOR)]
        for relay in links:
            relay.holds = first
        self.next_query()
        for relay in links:
            relay.holds = QUERIES

    def next_query(self) -> tuple[str, Call]:
        def held() -> list[tuple[str, Call]]:
            links = {
                c: self.pool.relays.get(queries(c)) for c in self.pool.layout.named("collector")
            }
            return [(c, call) for c, link in links.items() if link for call in link.held(*QUERIES)]

        self.wait(held, "the negotiator's next query")
        return held()[0]

    def fail_cycle(self) -> None:
        """Refuse the negotiator's queries until it gives up, and begins another cycle."""
        _, call = self.next_query()
        begun = self.pool.log(NEGOTIATOR).count(CYCLE_BEGINS)
        while self.pool.log(NEGOTIATOR).count(CYCLE_BEGINS) == begun:
            call.end()
            _, call = self.next_query()


class Cue(ABC):
    """One thing that a plan does to the pool. As text, it is a sentence of the plan."""

    @abstractmethod
    def play(self, stage: Stage) -> None: ...

    @abstractmethod
    def __str__(self) -> str: ...
