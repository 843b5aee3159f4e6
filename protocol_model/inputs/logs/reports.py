"""What a log says of a job's run, in the same terms whichever log it is."""

from enum import Enum, auto

from msgspec import Struct


class Event(Enum):
    SUBMITTED = auto()
    """The place is the schedd's address, and the reason is a DAG node's name."""
    ASSIGNED = auto()
    """An excerpt of the job's ad, which names its submitter or gives its global id."""
    EXECUTES = auto()
    EXECUTES_IN_PARALLEL = auto()
    NODE_EXECUTES = auto()
    """One of a parallel job's."""
    FINDS_NODES = auto()
    """Of a parallel job, to reconnect to. It names only the cluster."""
    SCHEDULER_JOB_STARTS = auto()
    SAVES = auto()
    """It has sent its files home. If it runs on, they are a checkpoint."""
    SUSPENDED = auto()
    CONTINUES = auto()
    DISCONNECTED = auto()
    RECONNECTED = auto()
    TROUBLE = auto()
    """The run goes on, but this will be why it ends."""
    EVICTED = auto()
    CHECKPOINTED = auto()
    """Evicted, with its work saved."""
    REQUEUED = auto()
    """The job exited, and its policy sent it back to the queue."""
    REPEATED = auto()
    """The same, though its exit code was 0, as with a cron job."""
    EXCEPTION = auto()
    LOST = auto()
    """The shadow gave up on reconnecting."""
    HELD = auto()
    RELEASED = auto()
    REMOVED = auto()
    LEFT_THE_QUEUE = auto()
    """Before its shadow had exited."""
    TERMINATED = auto()
    """A DAG node that failed has a code."""
    PROCESS_EXITS = auto()
    """By itself. What became of the job is for the access point to say."""
    GOES_ON = auto()
    """The process that exited did not end the run after all. The rest is as in the run's start."""
    SHADOW_EXITS = auto()
    LOCAL_STARTER_EXITS = auto()
    """For both, the code is the exit status."""
    SCHEDULER_JOB_EXITS = auto()
    """In the scheduler universe. It has a code, or a reason if it died on a signal."""
    VANISHED = auto()
    """Another starter has the slot, and this job's never said that it was done."""

    __hash__ = object.__hash__  # Enum's own is written in Python.


class Report(Struct, gc=False):
    event: Event
    job: str | None
    number: int
    line: bytes
    """To quote."""
    stamped: bytes
    """Text that starts with the time."""
    place: bytes = b""
    """The slot's name, the startd's address, or both."""
    code: int = 0
    """A vacate or hold code."""
    reason: bytes = b""
    user: bytes = b""
    shadow: bytes = b""
    """Its pid, in a ShadowLog."""
    global_id: str = ""
