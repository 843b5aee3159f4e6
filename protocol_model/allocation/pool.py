"""A pool as the negotiator sees it, and the state of its queue between two cycles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from protocol_model.allocation.knobs import Knobs
from protocol_model.site.groups import Group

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
    size: tuple[int, ...]
    """What it has of each of `Pool.resources`; of a partitionable slot, what is left."""
    holder: int = NOBODY
    """The batch whose job runs here."""
    pending: int = NOBODY
    """The batch whose job waits for the holder's retirement to end."""
    regrouped: bool = False
    """Whether the holder was matched in the autoregroup pass, if any expression asks."""
    inherited: str = ""
    """The concurrency limits that the claim counts against, although its job names none."""
    seen: int = NOBODY
    """For a claim that is older than the first state, an index into `Pool.seen_claims`."""
    children: Slots = ()
    """If the pool `keeps_children`: a partitionable slot's dynamic slots, which the state counts
    by themselves as well."""
    actual: tuple[Slot, ...] = ()
    """Within a cycle: the slot as its startd has it, where the negotiator's copy now differs."""

    @property
    def cpus(self) -> int:
        return self.size[0]

    @property
    def memory(self) -> int:
        return self.size[1]

    @property
    def is_free(self) -> bool:
        return self.holder == NOBODY

    @property
    def to_beat(self) -> int:
        """The batch that a preempting job is compared with."""
        return self.holder if self.pending == NOBODY else self.pending

    @property
    def bare(self) -> Slot:
        """With no claim and no children."""
        return Slot(self.kind, self.type, self.size)

    @property
    def at_startd(self) -> Slot:
        return self.actual[0] if self.actual else self

    def with_children(self, change: Slots, sign: int = 1) -> Slot:
        children = Counter(dict(self.children))
        children.update({child: sign * count for child, count in change})
        return self._replace(children=as_slots(children))

    def merged(self, children: Slots) -> Slot:
        """With the resources of these dynamic slots given back to it."""
        size = (
            own + sum(child.size[place] * count for child, count in children)
            for place, own in enumerate(self.size)
        )
        return self.with_children(children, -1)._replace(size=tuple(size))


Slots = tuple[tuple[Slot, int], ...]
"""Classes in their sorted order, each with its count."""


def as_slots(counts: Mapping[Slot, int]) -> Slots:
    return tuple(sorted((slot, count) for slot, count in counts.items() if count > 0))


@dataclass(frozen=True)
class SlotTemplate:
    """What some slots have in common, whatever their size and claims."""

    name: str
    ad: Ad
    requests: tuple[Ad, ...] = ()
    """The startd's attempts to size a dynamic slot, each by resource, with the job as MY."""
    claims_leftovers: bool = True
    has_consumption_policy: bool = False


@dataclass(eq=False)
class Submitter:
    """One of the accountant's customers."""

    name: str
    group: Group
    priority: float
    """The real priority times the factor. Lower is better."""
    batches: list[int] = field(default_factory=list)
    """Those of one schedd are in the order in which it offers them."""
    ceiling: int | None = None
    floor: int = 0
    factor: float = 1.0


@dataclass(eq=False)
class SubmitterAd:
    """A submitter's jobs at one schedd. Each of these has a turn of its own."""

    submitter: Submitter
    schedd: str
    batches: list[int]


@dataclass(frozen=True)
class Batch:
    """Equal jobs that follow each other in one submitter's queue."""

    submitter: Submitter
    ad: Ad
    autocluster: int
    submitted: tuple[int, ...]
    """How many there are, running or idle, in the first state, after one phase, and so on."""
    weight: int = 1
    """The demand that the schedd reports for one that is idle."""
    schedd: str = ""


class Memory(NamedTuple):
    """What the negotiator keeps from one cycle to the next, where that can matter."""

    last_served: tuple[int, ...] = ()
    """For each group, its place among those dealt a remainder; 0 is longest ago."""
    published_quotas: tuple[float, ...] = ()


class State(NamedTuple):
    phase: int
    """How many submit files have been submitted."""
    slots: Slots
    lost: tuple[tuple[int, int], ...] = ()
    """By batch, the jobs that the schedd takes for matched although they have no claim."""
    memory: Memory = Memory()


@dataclass(frozen=True)
class Pool:
    knobs: Knobs
    root: Group
    kinds: tuple[SlotTemplate, ...]
    slots: Slots
    """Those of the first state, which may be claimed already."""
    submitters: tuple[Submitter, ...]
    batches: tuple[Batch, ...]
    phases: tuple[str, ...] = ()
    """The names of the submit files."""
    resources: tuple[str, ...] = ("cpus", "memory")
    """The attributes that give a slot's size. These two come first."""
    seen_claims: tuple[Ad, ...] = ()
    """What slots' ads said of the claims of the first state, such as RetirementTimeRemaining."""
    now: int | None = None
    """The time of the first state, if it is known. The pool's expressions then read no clock."""
    later: Pool | None = field(default=None, repr=False, compare=False)
    """If they did read it, the same pool with the clock a little further on."""
    keeps_children: bool = False
    """Whether it is known which dynamic slots share a parent. ALLOW_PSLOT_PREEMPTION needs it."""
    open_in_slots: Mapping[str, str] = field(default_factory=dict)
    """Attributes whose value is at most a stand-in, each with the way to settle it. Any other
    that an ad lacks is undefined."""
    open_in_jobs: Mapping[str, str] = field(default_factory=dict)
    open_once_evicted: Mapping[str, str] = field(default_factory=dict)
    """Attributes of jobs that are open as well, if any job is evicted and matched again."""
    gaps: tuple[str, ...] = ()
    """What could change the outcome and is not modelled."""
    gaps_once_evicted: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    """What is taken to be so, where the input does not say."""
    warnings: tuple[str, ...] = ()
    """What looks like a mistake in the input, though HTCondor accepts it."""
    max_jobs_running: Mapping[str, int | None] = field(default_factory=dict)
    """By schedd."""

    @property
    def first(self) -> State:
        return State(0, self.slots)

    @cached_property
    def submitter_ads(self) -> tuple[SubmitterAd, ...]:
        ads: dict[tuple[Submitter, str], list[int]] = {}
        for submitter in self.submitters:
            for batch in submitter.batches:
                ads.setdefault((submitter, self.batches[batch].schedd), []).append(batch)
        return tuple(SubmitterAd(*key, batches) for key, batches in ads.items())

    @cached_property
    def ad_of(self) -> dict[int, SubmitterAd]:
        """By batch."""
        return {batch: ad for ad in self.submitter_ads for batch in ad.batches}
