"""What an audit returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from protocol_model.analyses.results import Verdict
from protocol_model.inputs.config import Origin
from protocol_model.site.limits import Fate


class Cause(StrEnum):
    USER_PRIORITY = "user-priority"
    RANK = "rank"
    PREEMPT_EXPRESSION = "preempt-expression"
    STALE_AD_RACE = "stale-ad-race"
    DAEMON_SHUTDOWN = "daemon-shutdown"
    JOB_LIMIT = "job-limit"
    DEFRAG = "defrag"
    HIBERNATION = "hibernation"
    SUSPENSION = "suspension"
    CHANGED_RULE = "changed-rule"
    """A variant's rule ends the run, for none of the other causes."""
    VACATE_COMMAND = "vacate-command"
    DRAIN = "drain"
    SHUTDOWN = "shutdown"
    LEASE_EXPIRED = "lease-expired"


PROVOKED = (Cause.VACATE_COMMAND, Cause.DRAIN, Cause.SHUTDOWN, Cause.LEASE_EXPIRED)
UNPROVOKED = tuple(cause for cause in Cause if cause not in PROVOKED)
"""The causes that need no command and no failure."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


def where(origin: Origin | None) -> tuple[str | None, int | None]:
    return origin.place if origin else (None, None)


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
class Event:
    time: int
    """Seconds since the job's start; negative before it."""
    run_time: int | None
    text: str
    values: Mapping[str, str] = field(default_factory=dict)
    """The attributes that the policy read, spelt as in a ClassAd."""


@dataclass(frozen=True)
class Witness:
    slot: str
    steps: tuple[Event, ...]
    unknowns: tuple[str, ...] = ()
    """The attributes whose values were chosen freely."""
    relies_on: tuple[str, ...] = ()
    """Where the timeline may be one that HTCondor cannot follow."""


@dataclass(frozen=True)
class Reason:
    """One clause of one knob, and what it does to a job."""

    knob: str
    clause: str
    earliest: int
    fate: Fate
    file: str | None = None
    line: int | None = None
    spares_well_behaved: bool = False
    spares_first_run: bool = False
    """A job that one of these spares may meet the same clause later, as another reason."""

    @property
    def key(self) -> tuple[str, str, Fate]:
        return self.knob, self.clause, self.fate


@dataclass(frozen=True)
class Eviction:
    earliest: int | None
    """No run ends for this cause after less run time. None if none ever does."""
    witness: Witness | None = None
    undecided: str | None = None
    """Why the true answer may be later than `earliest`, or never, if a search gave up."""
    reasons: tuple[Reason, ...] = ()
    """The earliest first."""
    graceful: int | None = None
    """`earliest` for the graceful form of a command."""

    @property
    def possible(self) -> bool:
        return self.earliest is not None

    @property
    def approximate(self) -> bool:
        """No witness shows that HTCondor can reach `earliest`."""
        return bool(self.undecided or (self.witness and self.witness.relies_on))


Causes = Mapping[Cause, Eviction]


def first_reason(causes: Causes) -> tuple[Cause, Reason] | None:
    """The one that sets the guarantee. None if only a command or a failure can end a run."""
    found = ((cause, reason) for cause in UNPROVOKED for reason in causes[cause].reasons)
    return min(found, key=lambda each: each[1].earliest, default=None)


def least_runtime(causes: Causes) -> int | None:
    first = first_reason(causes)
    return first[1].earliest if first else None


@dataclass(frozen=True)
class Difference:
    cause: Cause
    message: str
    witness: Witness | None
    certain: bool = True
    """False if the solver could not tell whether the configs differ here."""


@dataclass(frozen=True)
class Suggestion:
    set: tuple[str, ...]
    """As for --set."""
    cost: str


@dataclass(frozen=True)
class AuditResult:
    causes: Causes
    """For the jobs that were asked about: one of the next two, with witnesses."""
    for_any_job: Causes
    for_well_behaved: Causes
    by_slot: Mapping[str, Causes]
    findings: tuple[Finding, ...]
    scope: tuple[str, ...]
    knobs: Mapping[str, Mapping[str, str | None]]
    """By daemon, the policy as it expands."""
    gaps: tuple[str, ...] = ()
    """Why nothing is guaranteed. The causes are then those of the part that was understood."""
    differences: tuple[Difference, ...] | None = None
    """None if no other config was given."""
    suggestions: tuple[Suggestion, ...] | None = None
    """None if none were asked for."""
    for_first_run: Causes | None = None
    """Of a well-behaved job. None if nothing reads what a job brings from earlier runs."""

    def _guarantee(self, causes: Causes) -> int | None:
        return 0 if self.gaps else least_runtime(causes)

    @property
    def guaranteed_runtime(self) -> int | None:
        """None if only a command or a failure can end a run."""
        return self._guarantee(self.causes)

    @property
    def any_job_runtime(self) -> int | None:
        return self._guarantee(self.for_any_job)

    @property
    def well_behaved_runtime(self) -> int | None:
        return self._guarantee(self.for_well_behaved)

    def short_of(self, runtime: int) -> list[Cause]:
        """The causes that may strike before a job has run this long."""
        times = {cause: self.causes[cause].earliest for cause in UNPROVOKED}
        return [cause for cause, time in times.items() if time is not None and time < runtime]

    def guarantees(self, runtime: int) -> Verdict:
        short = self.short_of(runtime)
        if not all(self.causes[cause].undecided for cause in short):
            return Verdict.VIOLATED
        return Verdict.UNKNOWN if short or self.gaps else Verdict.HOLDS

    def exit_status(self, required_runtime: int | None = None) -> int:
        differences = self.differences or ()
        if (
            any(finding.severity is Severity.ERROR for finding in self.findings)
            or any(difference.certain for difference in differences)
            or self.guarantees(required_runtime or 0) is Verdict.VIOLATED
        ):
            return 1
        undecided = any(each.undecided for each in self.causes.values())
        return 3 if differences or undecided or self.gaps else 0
