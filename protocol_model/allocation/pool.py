"""A pool as the negotiator sees it, and the state of its queue between two cycles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from protocol_model.allocation.groups import Group

Ad = Mapping[str, str]
"""Attribute, in lower case, -> expression text."""

NOBODY = -1


class SlotType(IntEnum):
    STATIC = 0
    PARTITIONABLE = 1
    DYNAMIC = 2


class Slot(NamedTuple):
    """A class of slots that no expression tells apart. The state counts them."""

    kind: int
    """An index into `Pool.kinds`."""
    type: SlotType
    cpus: int
    memory: int
    holder: int = NOBODY
    """The batch whose job runs here."""
    pending: int = NOBODY
    """The batch whose job waits for the holder's retirement to end."""
    regrouped: bool = False
    """Whether the holder was matched in the autoregroup pass, if any expression asks."""

    @property
    def is_free(self) -> bool:
        return self.holder == NOBODY

    @property
    def to_beat(self) -> int:
        """The batch that a preempting job is compared with."""
        return self.holder if self.pending == NOBODY else self.pending


@dataclass(frozen=True)
class Kind:
    """What the config says of some slots."""

    name: str
    ad: Ad
    claims_leftovers: bool
    must_modify_requests: bool


@dataclass(eq=False)
class Submitter:
    name: str
    group: Group
    priority: float
    """The real priority times the factor. Lower is better."""
    batches: list[int] = field(default_factory=list)
    """In the order in which the schedd offers them."""


@dataclass(frozen=True)
class Batch:
    """Equal jobs that follow each other in one submitter's queue."""

    submitter: Submitter
    ad: Ad
    autocluster: int
    submitted: tuple[int, ...]
    """How many there are after no phase, after one, and so on."""


@dataclass(frozen=True)
class Knobs:
    """The negotiator's knobs."""

    consider_preemption: bool
    consider_early_preemption: bool
    expressions: Mapping[str, str | None]
    """PREEMPTION_REQUIREMENTS and the three rank knobs; None for one that is set to nothing."""
    requirements_stable: bool
    rank_stable: bool
    matchlist_caching: bool
    use_slot_weights: bool
    use_weighted_demand: bool
    ignore_user_priorities: bool
    group_sort: str
    any_accepts_surplus: bool
    oversubscription: bool
    strict_quota: bool
    allocation_rounds: int
    round_robin_rate: float
    domain: str
    job_attributes: tuple[str, ...]
    """Those that the startd copies into the ad of a claimed slot."""
    at_default: frozenset[str]
    """The rank knobs whose text is the release's own."""


class Memory(NamedTuple):
    """What the negotiator keeps from one cycle to the next, where that can matter."""

    last_served: tuple[int, ...] = ()
    """For each group, its place among those dealt a remainder; 0 is longest ago."""
    published_quotas: tuple[float, ...] = ()


class State(NamedTuple):
    phase: int
    """How many submit files have been submitted."""
    slots: tuple[tuple[Slot, int], ...]
    lost: tuple[tuple[int, int], ...] = ()
    """By batch, the jobs that the schedd takes for matched although they have no claim."""
    memory: Memory = Memory()


@dataclass(frozen=True)
class Pool:
    knobs: Knobs
    root: Group
    kinds: tuple[Kind, ...]
    slots: tuple[tuple[Slot, int], ...]
    submitters: tuple[Submitter, ...]
    batches: tuple[Batch, ...]
    phases: tuple[str, ...]
    """The names of the submit files."""
    guessed: Mapping[str, str]
    """Attributes whose value is only a stand-in, each with the way to settle it."""
    doubts: tuple[str, ...]
    """Settings that could change the outcome and are not modelled."""
    notes: tuple[str, ...]
    """What looks like a mistake in the input, though HTCondor accepts it."""
    max_jobs_running: int | None
    """MAX_JOBS_RUNNING, if the config sets it."""

    @property
    def empty(self) -> State:
        return State(0, self.slots)
