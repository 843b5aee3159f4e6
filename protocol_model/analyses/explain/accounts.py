"""What one source says of jobs' runs, before it is compared with the others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

from protocol_model.analyses.explain.clocks import NO_LEAD, Lead
from protocol_model.analyses.explain.results import Run
from protocol_model.analyses.explain.retries import Retry
from protocol_model.inputs.logs import event_ads, event_log, run_logs
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import as_text, host_at
from protocol_model.inputs.logs.parts import Kind
from protocol_model.inputs.logs.reports import Report

_PARALLEL = "MPI_job"
"""Stands for the machines of a parallel job."""
READERS: dict[Kind, Callable[[], Callable[[Log], Iterator[Report]]]] = {
    Kind.EVENTS: lambda: event_log.classic,
    Kind.EVENT_ADS: lambda: event_ads.structured,
    Kind.SHADOW: lambda: run_logs.shadow_log,
    Kind.SCHED: lambda: partial(run_logs.sched_log, {}),
    Kind.STARTER: lambda: partial(run_logs.starter_log, {}),
}
"""Each makes a reader for one log and its rotations, which remembers who runs what."""


@dataclass
class Account:
    """What one log, with those that it was rotated into, says."""

    name: str
    kind: Kind
    runs: list[Run] = field(default_factory=list)
    ends: float = 0
    lead: Lead = NO_LEAD
    """Of its clock, over the one that all accounts are put on."""
    statuses: dict[str, tuple[float, str, str | None]] = field(default_factory=dict)
    """When a job was last held, released or removed, which of them, and the reason."""
    users: dict[str, str] = field(default_factory=dict)
    shared: set[str | None] = field(default_factory=set)
    """Ids that jobs of several schedds had at the same time."""
    out_of_touch: set[str] = field(default_factory=set)
    """Jobs whose shadow is still trying to reconnect where the log ends."""
    parallel: set[str] = field(default_factory=set)
    """Clusters that are one job, which runs on several slots at once."""
    retries: list[Retry] = field(default_factory=list)
    undated: list[Run] = field(default_factory=list)
    """Runs of which it is only known that they lie between `began` and `ended`."""


def cluster_of(job: str | None) -> str:
    return (job or "").partition(".")[0]


@lru_cache(maxsize=100_000)
def place_of(place: bytes) -> tuple[str | None, str | None]:
    """The machine and the slot, from a slot's name, an address, or both."""
    name, opening, address = place.partition(b"<")
    slot, at, host = as_text(name).removesuffix(_PARALLEL).partition("@")
    if not at:
        slot, host = "slot1" if slot and " " not in slot else "", slot  # Or a grid resource.
    return host.rpartition("@")[2] or host_at(opening + address), slot or None
