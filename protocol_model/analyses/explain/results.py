"""What `explain` finds."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from protocol_model.inputs.logs.lines import Line, stamp_of

STALE_AD_RACE = "stale-ad-race"
UNKNOWN = "unknown"


@dataclass(slots=True)
class Party:
    job: str | None = None
    user: str | None = None
    """The accounting name if a negotiator's or schedd's log gives it, else the remote owner."""


@dataclass(slots=True)
class Eviction:
    """A running job's claim was sent to Retiring, or its job was thrown off the slot."""

    machine: str
    slot: str
    first_change: Line
    seconds: float
    """The time of the first change, for comparing."""
    cause: str
    victim: Party
    lines: list[Line]
    evicted: bool = False
    ran: float | None = None
    """Less suspension, until it was told to leave; if it never was, until it began to retire."""
    outcome: str = "was still retiring when the log ends"
    logged_cause: str | None = None
    """What the startd gave as the cause, where other evidence overrules it."""
    gainer: Party | None = None
    notes: tuple[str, ...] = ()
    claimed_at: float | None = None
    requested_at: float | None = None
    """When the startd accepted the request that preempts the job."""

    @property
    def time(self) -> str:
        return stamp_of(self.first_change.raw)


@dataclass(frozen=True)
class Misfit:
    """A line that no path of the model produces where it stands."""

    line: Line
    slot: str
    problem: str
    allowed: tuple[str, ...]
    left_out: str | None = None
    """The part of HTCondor that it belongs to, if the model leaves that out on purpose."""


class Pattern(StrEnum):
    RESTART_LOOP = "evict-and-restart"
    REFUSAL_LOOP = "matched-and-refused"
    MUTUAL_EVICTION = "mutual-eviction"
    NEVER_REQUESTED = "matched-never-requested"


@dataclass(frozen=True)
class Finding:
    code: Pattern
    message: str
    count: int
    slots: tuple[str, ...]
    jobs: tuple[str, ...]
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Knob:
    name: str
    value: str | None = None
    """If a config was given and has one."""


class Span(NamedTuple):
    """A slot is in this state and activity from this time until its next span."""

    seconds: float
    time: str
    phase: str
    job: str | None


@dataclass
class Timeline:
    machine: str
    slot: str
    spans: deque[Span]
    ends: float


@dataclass
class Explanation:
    files: Mapping[str, str]
    """Each log, and what it was taken for."""
    line_count: int
    slots: tuple[str, ...]
    releases: tuple[str, ...]
    """Those whose rules produce the logs."""
    evictions: list[Eviction]
    unexplained: list[Misfit]
    """The first few."""
    unexplained_count: int
    findings: list[Finding]
    knobs: Mapping[str, tuple[Knob, ...]]
    """What governs each cause."""
    timelines: list[Timeline] = field(default_factory=list)

    @property
    def conforms(self) -> bool:
        return not self.unexplained_count

    @property
    def has_several_machines(self) -> bool:
        return len({each.machine for each in self.evictions}) > 1

    def tally(self) -> Counter[tuple[str, str, str, bool]]:
        """How many there are of each cause, machine, slot and `evicted`."""
        return Counter((e.cause, e.machine, e.slot, e.evicted) for e in self.evictions)
