"""What an audit returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from protocol_model.analyses.results import Verdict


class Cause(StrEnum):
    USER_PRIORITY = "user-priority"
    RANK = "rank"
    PREEMPT_EXPRESSION = "preempt-expression"
    STALE_AD_RACE = "stale-ad-race"
    DAEMON_SHUTDOWN = "daemon-shutdown"
    VACATE_COMMAND = "vacate-command"
    DRAIN = "drain"
    SHUTDOWN = "shutdown"
    LEASE_EXPIRED = "lease-expired"


UNPROVOKED = tuple(Cause)[:5]
"""The causes that need no command and no failure."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    knob: str
    file: str | None
    line: int | None
    message: str
    fix: str | None = None


@dataclass(frozen=True)
class Happening:
    time: int
    """Seconds since the job's start; negative before it."""
    run_time: int | None
    text: str
    values: Mapping[str, str] = field(default_factory=dict)
    """The attributes that the policy read, spelt as in a ClassAd."""


@dataclass(frozen=True)
class Witness:
    slot: str
    steps: tuple[Happening, ...]
    unknowns: tuple[str, ...] = ()
    """The attributes whose values were chosen freely."""
    relies_on: tuple[str, ...] = ()
    """Where the timeline may be one that HTCondor cannot follow."""


@dataclass(frozen=True)
class Eviction:
    earliest: int | None
    """No job is evicted for this cause after less run time. None if none ever is."""
    witness: Witness | None = None
    undecided: str | None = None
    """Why the true answer may be later than `earliest`, or never, if a search gave up."""

    @property
    def possible(self) -> bool:
        return self.earliest is not None

    @property
    def approximate(self) -> bool:
        """No witness shows that HTCondor can reach `earliest`."""
        return bool(self.undecided or (self.witness and self.witness.relies_on))


@dataclass(frozen=True)
class Difference:
    cause: Cause
    message: str
    witness: Witness | None
    certain: bool = True
    """False if the solver could not tell whether the configs differ here."""


@dataclass(frozen=True)
class Audit:
    causes: Mapping[Cause, Eviction]
    by_slot: Mapping[str, Mapping[Cause, Eviction]]
    findings: tuple[Finding, ...]
    scope: tuple[str, ...]
    knobs: Mapping[str, Mapping[str, str | None]]
    """By daemon, the policy as it expands."""
    differences: tuple[Difference, ...] | None = None
    """None if no other config was given."""

    @property
    def guaranteed_runtime(self) -> int | None:
        """None if only a command or a failure can evict a job."""
        times = (self.causes[cause].earliest for cause in UNPROVOKED)
        return min((time for time in times if time is not None), default=None)

    def short_of(self, runtime: int) -> list[Cause]:
        """The causes that may strike before a job has run this long."""
        times = {cause: self.causes[cause].earliest for cause in UNPROVOKED}
        return [cause for cause, time in times.items() if time is not None and time < runtime]

    def guarantees(self, runtime: int) -> Verdict:
        if not (short := self.short_of(runtime)):
            return Verdict.HOLDS
        undecided = all(self.causes[cause].undecided for cause in short)
        return Verdict.UNKNOWN if undecided else Verdict.VIOLATED

    def exit_status(self, required_runtime: int | None = None) -> int:
        differences = self.differences or ()
        if (
            any(finding.severity is Severity.ERROR for finding in self.findings)
            or any(difference.certain for difference in differences)
            or self.guarantees(required_runtime or 0) is Verdict.VIOLATED
        ):
            return 1
        return 3 if differences or any(each.undecided for each in self.causes.values()) else 0
