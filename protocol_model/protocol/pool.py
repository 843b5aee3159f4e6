"""A pool's description: all that the protocol's rules take as given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum
from itertools import chain, islice

from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.protocol.vocabulary import Activity, Failure, Layout, Retirement


class Fix(StrEnum):
    NONE = "none"
    PRIVATE_FIRST = "private-first"
    ATOMIC_FETCH = "atomic-fetch"
    CLAIM_ID_JOIN = "claim-id-join"

    @classmethod
    def shipped_in(cls, release: Release) -> "Fix":
        return cls.PRIVATE_FIRST if release.has(changes.PRIVATE_ADS_FIRST) else cls.NONE


class Updates(StrEnum):
    ORDERED = "ordered"
    REORDERED = "reordered"


class Feature(StrEnum):
    """Something that may happen to a pool. What is not switched on takes no room in a state."""

    REQUEST_TIMEOUT = "request-timeout"
    KEEP_CLAIM_IDLE = "keep-claim-idle"
    CONDOR_RM = "condor_rm"
    CONDOR_VACATE = "condor_vacate"
    CONDOR_VACATE_JOB = "condor_vacate_job"
    CONDOR_SUSPEND = "condor_suspend"
    DRAIN = "drain"
    SHUTDOWN = "shutdown"
    SCHEDD_FAILURE = "schedd-failure"
    STARTD_FAILURE = "startd-failure"
    BENCHMARKS = "benchmarks"
    VACATE_ALL = "vacate-all"
    DRAIN_START = "drain-start"
    """With DRAIN: a drain may let new jobs start, as with condor_drain -start."""
    STARTD_RESTART = "startd-restart"
    SIGNAL_FAILURE = "signal-failure"
    """A starter stops taking signals, so its job can be neither suspended nor resumed."""
    DEACTIVATE_CLAIM = "deactivate-claim"
    EARLY_RELEASE = "early-release"
    """A schedd releases a preempting claim id that it has not been granted."""
    LOST_REPLY = "lost-reply"
    """The startd cannot send the OK for a free slot."""
    CONDOR_HOLD = "condor_hold"
    """And condor_release."""
    PERIODIC_RELEASE = "periodic-release"
    SCHEDD_RESTART = "schedd-restart"
    # Rules read these three from the pool's fields, which get a value if they have none.
    CONCURRENCY_LIMIT = "concurrency-limit"
    MAX_JOBS_RUNNING = "max-jobs-running"
    JOB_FAILURE = "job-failure"


class Answer(Enum):
    """What a policy expression comes to."""

    NO = "false"
    YES = "true"
    EITHER = "a free choice"


@dataclass(frozen=True)
class JobClass:
    """An autocluster."""

    name: str
    submitter: str
    group: str | None = None
    cpus: int = 1
    limits: Mapping[str, int] = field(default_factory=dict)
    """ConcurrencyLimits: how much it takes of each."""
    fails: tuple[Failure, ...] = ()
    """How it may fail each time that it starts."""


@dataclass(frozen=True)
class PolicyForJob:
    """How one type of slot treats one class of job."""

    answers: Mapping[str, Answer] = field(default_factory=dict)
    """By the name of the question. Those left out have HTCondor's default."""
    may_preempt: Mapping[str, Answer] = field(default_factory=dict)
    """PREEMPTION_REQUIREMENTS against each other submitter. For those left out it is false."""
    rank: int = 0
    retirement: Retirement | None = Retirement.OVER
    """When the job starts. None if MAXJOBRETIREMENTTIME may come to anything at any time."""
    by_activity: Mapping[Activity, Mapping[str, Answer]] = field(default_factory=dict)
    """Where the slot's activity decides more than `answers`, which hold for all activities."""


@dataclass(frozen=True)
class SlotClass:
    """A slot type."""

    name: str
    layout: Layout
    treats: Mapping[str, PolicyForJob]
    """By the name of the job class."""
    answers: Mapping[str, Answer] = field(default_factory=dict)
    """To the questions that involve no job."""
    cpus: int = 0
    """Of a partitionable slot."""
    num_claims: int = 0
    """How many ids it lists, if it has a consumption policy. The model has room for two."""


@dataclass(frozen=True)
class Pool:
    """Some startds, their slots, and the jobs that compete for them."""

    slot_classes: tuple[SlotClass, ...]
    job_classes: tuple[JobClass, ...]
    slots: tuple[str, ...]
    """Each slot's class. A dynamic one is room for a slot that may be cut from the partitionable
    one before it."""
    jobs: tuple[str, ...]
    """Each job's class."""
    schedds: int = 2
    """Submitters are dealt to them in turn; if there are more schedds than submitters, jobs are."""
    endless_jobs: bool = True
    """A job that completes is followed by another like it."""

    release: Release = Release.V25
    fix: Fix = Fix.PRIVATE_FIRST
    features: frozenset[Feature] = frozenset()

    collectors: int = 1
    tree: bool = False
    relays_claimed_private_ads: bool = True
    updates: Updates = Updates.ORDERED
    in_flight: int = 2
    """Updates on their way at once, for each slot and collector."""

    considers_preemption: bool = True
    considers_early_preemption: bool = False
    informs_startd: bool = False
    claims_leftovers: bool = True
    preempts_dynamic_slots: bool = False
    """ALLOW_PSLOT_PREEMPTION. It takes room for one more dynamic slot than can run at once."""
    relay_filters: bool = False

    concurrency_limits: Mapping[str, int] = field(default_factory=dict)
    """The maximum of each limit that a job names."""
    recycling_considers_limits: bool = True
    max_jobs_running: int | None = None
    """For each schedd."""
    max_shadow_exceptions: int = 2

    startds: tuple[int, ...] = ()
    """How many of the slots each startd has. If none is given, one startd has them all."""

    @property
    def machines(self) -> list[tuple[str, ...]]:
        """Each startd's slots."""
        slots = iter(self.slots)
        return [tuple(islice(slots, count)) for count in self.startds or [len(self.slots)]]

    def with_machines(self, machines: Sequence[Sequence[str]]) -> "Pool":
        slots = tuple(chain.from_iterable(machines))
        return replace(
            self,
            slot_classes=tuple(each for each in self.slot_classes if each.name in slots),
            slots=slots,
            startds=tuple(map(len, machines)) if len(machines) > 1 else (),
        )

    @property
    def depends_on_activity(self) -> frozenset[str]:
        """The names of such questions."""
        policies = (each for slot in self.slot_classes for each in slot.treats.values())
        return frozenset(n for each in policies for a in each.by_activity.values() for n in a)

    @property
    def most_units(self) -> int:
        """More of a limit than the accountant can count: a slot has two claims and a match."""
        largest = max((n for job in self.job_classes for n in job.limits.values()), default=0)
        return largest * (3 * len(self.slots) + 1)

    def job_class(self, name: str) -> JobClass:
        return next(each for each in self.job_classes if each.name == name)

    def slot_class(self, name: str) -> SlotClass:
        return next(each for each in self.slot_classes if each.name == name)

    @property
    def submitters(self) -> list[str]:
        return list(dict.fromkeys(each.submitter for each in self.job_classes))


DEFAULT_JOB_CLASSES = (
    JobClass("a.u1", "a.u1", "a"),
    JobClass("a.u2", "a.u2", "a"),
    JobClass("b.u1", "b.u1", "b"),
)


def default_pool(release: Release = Release.V25) -> Pool:
    """A static slot, a constant RANK, and priority preemption allowed within a group."""
    classes = DEFAULT_JOB_CLASSES
    treats = {
        new.name: PolicyForJob(
            may_preempt={
                old.submitter: Answer.YES if old.group == new.group else Answer.NO
                for old in classes
                if old is not new
            }
        )
        for new in classes
    }
    worklife = Answer.EITHER if release.has(changes.DEFAULT_CLAIM_WORKLIFE) else Answer.NO
    slot = SlotClass(Layout.STATIC.value, Layout.STATIC, treats, {"CLAIM_WORKLIFE": worklife})
    return Pool(
        (slot,),
        classes,
        (slot.name,),
        tuple(each.name for each in classes),
        release=release,
        fix=Fix.shipped_in(release),
        updates=Updates.ORDERED if release.has(changes.UPDATES_BY_TCP) else Updates.REORDERED,
        max_shadow_exceptions=2 if release.has(changes.FEWER_SHADOW_EXCEPTIONS) else 5,
        informs_startd=not release.has(changes.NO_MATCH_INFO),
        considers_early_preemption=not release.has(changes.EARLY_PREEMPTION_IS_OPTIONAL),
    )
