"""The rules of the arithmetic that a variant may replace. Each is given the release first."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from protocol_model.allocation.ties import single
from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.site.groups import Group
from protocol_model.spec.model import Model, Rule, Variant, rule

P = ParamSpec("P")
R = TypeVar("R")


class MatchKind(IntEnum):
    """How a job would get a slot. Of two equally ranked slots, the higher kind wins."""

    PRIORITY = 0
    RANK = 1
    FREE = 2


class Allowance(NamedTuple):
    """A submitter's limits in one turn, and how much of them it has used."""

    limit: float
    free_limit: float
    """submitterLimitUnclaimed: the limit, cut to what the group has left."""
    ceiling: float
    """What is left below its ceiling."""
    pie: float
    used: float = 0.0
    used_free: float = 0.0

    def after(self, kind: MatchKind, cost: float) -> "Allowance":
        free = cost if kind is MatchKind.FREE else 0.0
        return Allowance(*self[:3], self.pie - cost, self.used + cost, self.used_free + free)


def permits(release: Release, used: float, limit: float, weight: float, pie: float) -> bool:
    """SubmitterLimitPermits: the slot fits, or it is the first and any limit is rounded up."""
    rounds_up = release.has(changes.FIRST_MATCH_ROUNDS_UP) or pie >= 0.99 * weight
    return used + weight <= limit or (used <= 0 and limit > 0 and rounds_up)


@rule
def scan_permits(release: Release, kind: MatchKind, weight: float, left: Allowance) -> bool:
    """The negotiator scans for slots within the submitter's limit; one taken by rank needs none.

    (matchmaker.cpp: matchmakingAlgorithm)
    """
    if kind is MatchKind.FREE and release.has(changes.FULL_GROUP_CAN_PREEMPT):
        return permits(release, left.used_free, left.free_limit, weight, left.pie)
    return kind is MatchKind.RANK or permits(release, left.used, left.limit, weight, left.pie)


@rule
def cache_permits(release: Release, kind: MatchKind, weight: float, left: Allowance) -> bool:
    """The negotiator takes a cached slot within the limit; for a preemption, either will do.

    (matchmaker.cpp: matchmakingAlgorithm)
    """
    within_limit = permits(release, left.used, left.limit, weight, left.pie)
    if not release.has(changes.FULL_GROUP_CAN_PREEMPT):
        return within_limit
    return (kind is not MatchKind.FREE and within_limit) or permits(
        release, left.used_free, left.free_limit, weight, left.pie
    )


@rule
def submitter_limit(release: Release, share: float, usage: float) -> float:
    """The negotiator limits a submitter to the part of its share that it does not hold yet.

    (matchmaker.cpp: calculateSubmitterLimit)
    """
    return max(share - usage, 0.0)


@rule
def group_limit(release: Release, limit: float) -> float:
    """The negotiator cuts a group's limit to a whole number before its submitters share it.

    (matchmaker.cpp: negotiationTime)
    """
    return int(limit) if release.has(changes.WHOLE_GROUP_LIMIT) else single(limit)


@rule
def caps_subgroups(release: Release, group: Group) -> bool:
    """The negotiator lets the quota of a group that refuses surplus bind all that is below it.

    (GroupEntry.cpp: strict_enforce_quota)
    """
    binds = group.static or release.has(changes.DYNAMIC_QUOTA_CAPS_SUBGROUPS)
    return binds and not group.accepts_surplus


@rule
def sends_null_claim(release: Release, job_wants_claiming: bool) -> bool:
    """The negotiator sends a claim id with every match, whatever the job asks for.

    (matchmaker.cpp: matchmakingProtocol)
    """
    return False


RULES: tuple[Rule[..., Any], ...] = (
    scan_permits,
    cache_permits,
    submitter_limit,
    group_limit,
    caps_subgroups,
    sends_null_claim,
)


class Rules:
    """The rules of one release and its own bugs, as these variants leave them."""

    def __init__(
        self, release: Release, variants: Sequence[Variant], its_bugs: Sequence[Variant]
    ) -> None:
        self.release, self.variants, self.has = release, variants, release.has
        replacements = Model((), list(dict.fromkeys([*variants, *its_bugs]))).replacements()

        def in_force(each: Rule[Concatenate[Release, P], R]) -> Callable[P, R]:
            return partial(each.under(replacements), release)

        self.scan_permits = in_force(scan_permits)
        self.cache_permits = in_force(cache_permits)
        self.submitter_limit = in_force(submitter_limit)
        self.group_limit = in_force(group_limit)
        self.caps_subgroups = in_force(caps_subgroups)
        self.sends_null_claim = in_force(sends_null_claim)
