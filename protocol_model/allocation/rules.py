"""The rules that differ between releases, and those that a historical bug replaces."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from protocol_model.allocation.groups import Group
from protocol_model.history import changes
from protocol_model.history.release import Release

PRIORITY_DELTA = 0.5
"""Up to 8.7.8, how much worse the victim's priority had to be."""


class Way(IntEnum):
    """How a job would get a slot. Of two equally ranked slots, the higher way wins."""

    PRIORITY = 0
    RANK = 1
    FREE = 2


class Allowance(NamedTuple):
    """A submitter's limits in one turn, and how much of them it has used."""

    limit: float
    free_limit: float
    """submitterLimitUnclaimed: the limit, cut to what the group has left."""
    pie: float
    used: float = 0.0
    used_free: float = 0.0

    def after(self, way: Way, cost: float) -> "Allowance":
        free = cost if way is Way.FREE else 0.0
        return Allowance(*self[:2], self.pie - cost, self.used + cost, self.used_free + free)


def permits(release: Release, used: float, limit: float, weight: float, pie: float) -> bool:
    """SubmitterLimitPermits: the slot fits, or it is the first and any limit is rounded up."""
    rounds_up = release.has(changes.FIRST_MATCH_ROUNDS_UP) or pie >= 0.99 * weight
    return used + weight <= limit or (used <= 0 and limit > 0 and rounds_up)


def scan_permits(release: Release, way: Way, weight: float, left: Allowance) -> bool:
    """matchmakingAlgorithm, when it scans: a rank preemption needs no share."""
    if way is Way.FREE and release.has(changes.FULL_GROUP_CAN_PREEMPT):
        return permits(release, left.used_free, left.free_limit, weight, left.pie)
    return way is Way.RANK or permits(release, left.used, left.limit, weight, left.pie)


def cache_permits(release: Release, way: Way, weight: float, left: Allowance) -> bool:
    """matchmakingAlgorithm, when it pops a cached slot: either limit will do for a preemption."""
    within_limit = permits(release, left.used, left.limit, weight, left.pie)
    if not release.has(changes.FULL_GROUP_CAN_PREEMPT):
        return within_limit
    return (way is not Way.FREE and within_limit) or permits(
        release, left.used_free, left.free_limit, weight, left.pie
    )


def submitter_limit(share: float, usage: float) -> float:
    """calculateSubmitterLimit: the share of the pool that the submitter does not hold yet."""
    return max(share - usage, 0.0)


def caps_subgroups(release: Release, group: Group) -> bool:
    """strict_enforce_quota: whether the group's quota binds all that is matched below it."""
    return not group.accepts_surplus and (
        group.static or release.has(changes.DYNAMIC_QUOTA_CAPS_SUBGROUPS)
    )


def sends_null_claim(release: Release, job_wants_claiming: bool) -> bool:
    """matchmakingProtocol: up to 10.7 a job could ask for a match without a claim id."""
    return not job_wants_claiming and not release.has(changes.NO_NULL_CLAIM)


@dataclass(frozen=True)
class Rules:
    release: Release
    scan_permits: Callable[[Way, float, Allowance], bool]
    cache_permits: Callable[[Way, float, Allowance], bool]
    submitter_limit: Callable[[float, float], float]
    caps_subgroups: Callable[[Group], bool]
    sends_null_claim: Callable[[bool], bool]

    @classmethod
    def of(cls, release: Release) -> "Rules":
        return cls(
            release,
            scan_permits=partial(scan_permits, release),
            cache_permits=partial(cache_permits, release),
            submitter_limit=submitter_limit,
            caps_subgroups=partial(caps_subgroups, release),
            sends_null_claim=partial(sends_null_claim, release),
        )

    @property
    def has_two_limits(self) -> bool:
        """Ticket 2570: a group's headroom limits only free slots, so a full group can preempt.

        SubmitterGroup and RemoteGroup came with it.
        """
        return self.release.has(changes.FULL_GROUP_CAN_PREEMPT)

    @property
    def compares_priorities(self) -> bool:
        return not self.release.has(changes.NO_PRIORITY_TEST)

    @property
    def publishes_allocation(self) -> bool:
        """Whether SubmitterGroupQuota and RemoteGroupQuota are the allocation, not the quota."""
        return not self.release.has(changes.PUBLISHES_QUOTA)
