"""What `explain` finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from protocol_model.analyses.explain.causes import COMPLETED, UNKNOWN, Why
from protocol_model.inputs.logs.lines import Line

EVICTED, EXITED, LOST = "was evicted", "ran to its end", "lost touch with its access point"
RUNNING, RETIRING = "was still running when the log ends", "was still retiring when the log ends"
UNRETIRED, SIGNALLED = "went back to Busy", "died on a signal"
FAILED = "exited with an error"


class Party(Struct, frozen=True, gc=False):
    job: str | None = None
    user: str | None = None


class Origin(NamedTuple):
    """What tells a job from another schedd's with the same id, the surest first."""

    global_id: str = ""
    schedd: bytes = b""
    """The address in its submit event."""
    host: str = ""
    """Its shadow's, as a startd saw it."""

    def is_same(self, other: "Origin") -> bool | None:
        """None if the logs do not tell."""
        return next((a == b for a, b in zip(self, other, strict=True) if a and b), None)

    def joined(self, other: "Origin") -> "Origin":
        return Origin(
            self.global_id or other.global_id, self.schedd or other.schedd, self.host or other.host
        )


NO_ORIGIN = Origin()


class Run(Struct, eq=False, gc=False):
    """A job's stay on a slot. With a `why`, it ended early or was sent to Retiring."""

    job: str | None
    user: str | None
    """The accounting name if some log gives it, else the remote owner."""
    machine: str | None
    slot: str | None
    began: float | None
    started_at: str | None
    seconds: float
    """`time`, for comparing."""
    time: str
    """When it began to retire, or else when it ended, as the log has it."""
    why: Why | None
    lines: tuple[Line, ...]
    outcome: str
    ended: float | None = None
    evicted: bool = False
    retired_at: str | None = None
    evicted_at: str | None = None
    ran: float | None = None
    """Less suspension, until it was told to leave; if it never was, until it began to retire."""
    fate: str | None = None
    """Whether the job was then requeued, held or removed, or completed."""
    code: int | None = None
    reason: str | None = None
    """HTCondor's own words."""
    lost_in_all: float | None = None
    """By this run and the job's others that its ad only counts."""
    saved: float = 0
    """Seconds of it, by a checkpoint."""
    logged_cause: str | None = None
    """What the startd gave as the cause, where other evidence overrules it."""
    gainer: Party | None = None
    notes: tuple[str, ...] = ()
    startd: str | None = None
    """The name of the StartLog that tells of it."""
    order: int = 0
    """Among the entries of its StartLog."""
    was_stopped: bool = False
    """Whether its shadow told the startd to stop it."""
    claimed_at: float | None = None
    requested_at: float | None = None
    """When the startd accepted the request that preempts the job, by its own clock."""
    origin: Origin = NO_ORIGIN

    @property
    def cause(self) -> str | None:
        return self.why.cause if self.why else None

    @property
    def victim(self) -> Party:
        return Party(self.job, self.user)

    def ends_for(self, why: Why) -> None:
        if self.why and self.retired_at and self.why.cause not in (why.cause, UNKNOWN):
            self.notes += (f"It was already retiring, for the cause {self.why.cause}.",)
        self.why = why

    @property
    def is_cut_short(self) -> bool:
        return self.evicted or (self.why is not None and self.fate not in (None, COMPLETED))


class Story(Struct, gc=False):
    """All that the logs tell of a job that did not simply run to its end."""

    job: str
    user: str | None
    runs: Sequence[Run]
    time_lost: float = 0
    """Seconds of runs that were cut short."""
    status: str | None = None
    """Where the logs leave the job: running, requeued, held, removed or completed."""
    reason: str | None = None
    is_mixed: bool = False
    """Whether the runs may be those of several schedds' jobs with this id."""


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
    FAILING_JOB = "failing-job-evicts"
    RETRIED_NODE = "dag-node-retried"


class Finding(Struct, frozen=True, gc=False):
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
    machine: str | None
    slot: str | None
    spans: list[Span]
    ends: float
    startd: str | None = None


class Filter(NamedTuple):
    """What was asked for, and how much it hides."""

    job: str | None
    slot: str | None
    evictions: int
    findings: int
    slots: int
    unnamed: int
    """Hidden evictions that may be the ones asked for, since no log names their job or slot."""


@dataclass
class Explanation:
    files: Mapping[str, str]
    """Each log, and what it was taken for."""
    line_count: int
    slots: tuple[str, ...]
    releases: tuple[str, ...]
    """Those whose rules produce the logs."""
    evictions: list[Run]
    jobs: list[Story]
    unexplained: list[Misfit]
    """The first few."""
    unexplained_count: int
    findings: list[Finding]
    knobs: Mapping[str, tuple[Knob, ...]]
    """What governs each cause."""
    unread_lines: int
    unread: list[Line]
    """The first few of each file."""
    unread_may_hide: bool
    """Whether one of those could tell of an eviction."""
    warnings: list[str]
    out_of_touch: list[Run] = field(default_factory=list)
    """They may be over, though no log says so."""
    timelines: list[Timeline] = field(default_factory=list)
    filter: Filter | None = None

    @property
    def conforms(self) -> bool:
        return not self.unexplained_count

    @property
    def is_complete(self) -> bool:
        """Whether a list without entries means that there were none."""
        return self.conforms and not (self.unread_may_hide or self.out_of_touch)
