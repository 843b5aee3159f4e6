"""What has happened so far in a cycle, as counts that can be added and compared."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import IntEnum
from typing import Any, NamedTuple

from protocol_model.allocation.policy import Cut, Policy
from protocol_model.allocation.pool import Slot, Slots


class Count(IntEnum):
    """The first part of a key. The comments give its other parts."""

    MATCHES = 0  # a Match
    SLOTS_TAKEN = 1  # a Slot; negative for one that the negotiator has made of another
    JOBS_MATCHED = 2  # a batch
    USAGE = 3  # a Submitter, or a Group without its subgroups
    SUBTREE_USAGE = 4  # a Group
    PIE_EATEN = 5
    DONE = 6  # a Group and a SubmitterAd that has left its list
    PRECEDES = 7  # an Order and two who were tied in it
    CONCURRENCY = 8  # a limit's name


class Match(NamedTuple):
    batch: int
    slot: Slot
    regrouped: bool
    victims: Slots = ()
    """The dynamic slots that a partitionable slot takes back for the job."""

    def cut(self, policy: Policy) -> Cut | None:
        """The claimed dynamic slot, and what is left of the partitionable one."""
        whole = self.slot.merged(self.victims) if self.victims else self.slot
        if not (cut := policy.cut(whole.bare, self.batch)):
            return None
        dynamic = cut.dynamic._replace(holder=self.batch, regrouped=self.regrouped)
        rest = whole._replace(size=cut.rest.size)
        return Cut(
            dynamic, rest.with_children(((dynamic, 1),)) if policy.pool.keeps_children else rest
        )


Key = tuple[Any, ...]
Counts = dict[Key, float]


class Progress:
    """Changes since the cycle began. Two with equal counts have the same future."""

    __slots__ = ("_identity", "counts", "story")

    def __init__(self, counts: Counts | None = None, story: tuple[str, ...] = ()) -> None:
        self.counts = counts or {}
        self.story = story
        """How it came about, for traces."""
        self._identity: Hashable = None

    def __getitem__(self, key: Key) -> float:
        return self.counts.get(key, 0)

    def add(self, key: Key, amount: float) -> None:
        """For a fresh copy only: a Progress that has been handed on never changes."""
        self.counts[key] = self[key] + amount
        if not self.counts[key]:
            del self.counts[key]

    def plus(self, changes: Counts, story: tuple[str, ...] = (), sign: int = 1) -> Progress:
        result = Progress(self.counts.copy(), self.story + story)
        for key, amount in changes.items():
            result.add(key, sign * amount)
        return result

    def since(self, earlier: Progress) -> Counts:
        changed = self.counts.items() ^ earlier.counts.items()
        return {key: self[key] - earlier[key] for key, _ in changed}

    def without(self, *start: Hashable) -> Progress:
        """Less the keys that begin so."""
        counts = {key: n for key, n in self.counts.items() if key[: len(start)] != start}
        return Progress(counts, self.story)

    def identity(self) -> Hashable:
        if self._identity is None:
            self._identity = frozenset(self.counts.items())
        return self._identity


def matches_in(counts: Counts) -> list[tuple[Match, int]]:
    return sorted((key[1], int(n)) for key, n in counts.items() if key[0] is Count.MATCHES)


def distinct(progresses: Iterable[Progress]) -> list[Progress]:
    if len(listed := list(progresses)) < 2:
        return listed
    firsts: dict[Hashable, Progress] = {}
    for progress in listed:
        firsts.setdefault(progress.identity(), progress)
    return list(firsts.values())
