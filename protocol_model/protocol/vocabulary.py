"""The kinds of things in a pool, and the values that describe them, in HTCondor's terms."""

from enum import Enum

from protocol_model.spec import Range, Sort

Startd = Sort("Startd", bounded=True)
Slot = Sort("Slot")
Job = Sort("Job")
Schedd = Sort("Schedd")
Collector = Sort("Collector", bounded=True)
Submitter = Sort("Submitter", bounded=True)
SlotType = Sort("SlotType", bounded=True)
Autocluster = Sort("Autocluster", bounded=True)
"""Jobs that no policy can tell apart."""
Position = Sort("Position", bounded=True, ordered=True)
"""A place in the line of delayed updates on one link, oldest first."""
Limit = Sort("Limit", bounded=True)
"""A concurrency limit."""
LimitList = Sort("LimitList", bounded=True)
"""A value of ConcurrencyLimits: some limits, each with the amount that a job takes of it."""

Rank = Range("Rank")
"""Only the order of ranks matters, so they are numbered from 0."""
Cpus = Range("Cpus")
Units = Range("Units")
"""Of a concurrency limit."""
Exceptions = Range("Exceptions")

NEGOTIATOR, COLLECTOR, SCHEDD, STARTD, ADMIN = (
    "negotiator",
    "collector",
    "schedd",
    "startd",
    "admin",
)


class State(Enum):
    ABSENT = "absent"
    OWNER = "Owner"
    UNCLAIMED = "Unclaimed"
    MATCHED = "Matched"
    CLAIMED = "Claimed"
    PREEMPTING = "Preempting"
    DRAINED = "Drained"


class Activity(Enum):
    IDLE = "Idle"
    BUSY = "Busy"
    RETIRING = "Retiring"
    VACATING = "Vacating"
    SUSPENDED = "Suspended"
    KILLING = "Killing"
    BENCHMARKING = "Benchmarking"
    CLEANING = "Cleaning"


class Layout(Enum):
    STATIC = "static"
    PARTITIONABLE = "partitionable"
    DYNAMIC = "dynamic"


class Id(Enum):
    """A copy of a claim id, as the role that the id now has at its slot."""

    DEAD = "dead"
    CURRENT = "current"
    PREEMPTING = "preempting"
    NEXT = "next preempting"
    FIRST_LISTED = "first listed"
    """A partitionable slot with a consumption policy advertises a list of ids, oldest first."""
    SECOND_LISTED = "second listed"


class Retirement(Enum):
    """How the running job's remaining retirement time R compares with its vacate time V."""

    OVER = "over"
    WITHIN_VACATE_TIME = "within the vacate time"
    PROTECTED = "not expired"


class Approval(Enum):
    """What the negotiator meant a match for."""

    NONE = "none"
    FREE_SLOT = "a free slot"
    PRIORITY = "a priority preemption"
    RANK = "a rank preemption"


class Stage(Enum):
    """How far a job's match record has got."""

    NONE = "none"
    REQUESTED = "requested"
    WAITING = "waiting for the slot"
    GRANTED = "granted"
    RUNNING = "running"
    FINISHED = "finished with its job"
    KEPT_IDLE = "kept idle"
    RECONNECTING = "to be reconnected"
    """The job was running when its schedd died, so the job queue's log has the claim id."""


class Failure(Enum):
    """What becomes of a job that fails as it starts."""

    REQUEUE = "requeue"
    SHADOW_EXCEPTION = "shadow-exception"
    HOLD = "hold"


class JobStatus(Enum):
    QUEUED = "queued"
    COMPLETED = "completed"
    REMOVED = "removed"
    HELD = "held"


class Cause(Enum):
    """Why a claim, or a pending claim, comes to an end."""

    NONE = "none"
    PREEMPT_EXPRESSION = "preempt-expression"
    VACATE_COMMAND = "vacate-command"
    DRAIN = "drain"
    SHUTDOWN = "shutdown"
    DAEMON_SHUTDOWN = "daemon-shutdown"
    RANK = "rank"
    USER_PRIORITY = "user-priority"
    LEASE_EXPIRED = "lease-expired"
    RELEASE = "release"
    IDLE_CLAIM = "idle-claim"
    START_FALSE = "start-false"
    MATCH_TIMEOUT = "match-timeout"
    FAILURE = "failure"


class HowFast(Enum):
    """How hard a drain, a shutdown or a vacate command is on running jobs."""

    NONE = "none"
    PEACEFUL = "peaceful"
    GRACEFUL = "graceful"
    QUICK = "quick"
    FAST = "fast"


class Order(Enum):
    """What a startd does to all of its slots, one after another."""

    NONE = "none"
    DRAIN = "begin or cancel a drain"
    FINAL_DRAIN = "begin final draining"
    SHUTDOWN = "shut down"
    OVERDUE_SHUTDOWN = "finish an overdue shutdown"


class ReleaseInFlight(Enum):
    """What a startd has yet to learn about the end of its claim."""

    NONE = "none"
    RELEASE = "RELEASE_CLAIM"
    ABANDONED = "the schedd has dropped it"


class Health(Enum):
    UP = "up"
    CUT_OFF = "cut off"
    DEAD = "dead"


class CycleStep(Enum):
    """Where the negotiator is in its cycle."""

    MATCHING = "matching"
    BETWEEN_QUERIES = "between its queries"
