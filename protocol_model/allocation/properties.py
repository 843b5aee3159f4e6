"""What an admin expects of quotas and fair share. Each property names what is wrong in a state."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from protocol_model.allocation.pool import Slot
from protocol_model.allocation.rules import Way
from protocol_model.allocation.wording import describe_slots, figure

if TYPE_CHECKING:
    from protocol_model.allocation.standing import Standing


class Finding(NamedTuple):
    about: Hashable
    """Tells whether two states have the same finding."""
    text: str
    batch: int | None = None
    """The jobs whose getting a claim answers the finding."""


@dataclass(frozen=True)
class Property:
    name: str
    description: str
    findings: Callable[[Standing], Iterator[Finding]]
    occurs: Callable[[Standing], bool]
    """The situation without which the property says nothing."""
    lasting: bool = True
    """Whether a finding violates it only if the finding can last for ever."""


def _over_quota(pool: Standing) -> Iterator[Finding]:
    for group in (group for group in pool.groups if not group.accepts_surplus):
        holds = sum(pool.view.usage(each) for each in group.subtree() if not each.autoregroup)
        if holds > pool.quota(group) and not math.isclose(holds, pool.quota(group)):
            quota = figure(pool.quota(group))
            text = f"group {group.name} refuses surplus, yet holds {figure(holds)} on a quota of"
            yield Finding(group, f"{text} {quota}")


def _capped_group_has_jobs(pool: Standing) -> bool:
    groups = {each.group for each in pool.view.demands if not each.group.autoregroup}
    return any(not above.accepts_surplus for group in groups for above in group.lineage())


def _left_below_quota(pool: Standing) -> Iterator[Finding]:
    for group in pool.groups:
        waiting = pool.waiting_below[group]
        for slot in (
            pool.view.slots if waiting and pool.has_room(group, pool.view.least_weight) else ()
        ):
            if slot.is_free or not pool.has_room(group, pool.policy.weight(slot)):
                continue
            excess = pool.excess(pool.group_of(slot.holder), group)
            if excess and any(
                pool.policy.matches(slot, batch) and pool.quota_allows(slot, batch)
                for batch in waiting
            ):
                yield Finding(
                    group,
                    f"group {group.name} has idle jobs and holds"
                    f" {figure(pool.view.subtree_usage(group))} of its quota of"
                    f" {figure(pool.quota(group))}, while {excess.group.name} holds"
                    f" {figure(excess.holds)} on a quota of {figure(excess.quota)}",
                )
                break


def _group_waits(pool: Standing) -> bool:
    return any(pool.group_of(batch) is not pool.root for batch in pool.waiting)


def _waits_for(pool: Standing, slot: Slot, batch: int, although: str) -> Finding:
    name, which = pool.view.submitter(batch).name, describe_slots(pool.view, slot, 1)[2:]
    return Finding(batch, f"a job of {name} never gets a {which}, although {although}", batch)


def _outranked(pool: Standing) -> Iterator[Finding]:
    for slot, batch in pool.openings(Way.RANK):
        if pool.quota_allows(slot, batch) and pool.group_limit(pool.group_of(batch)) > 0:
            yield _waits_for(pool, slot, batch, "the slot ranks it above its claim")


def _idle_beside_job(pool: Standing) -> Iterator[Finding]:
    for slot, batch in pool.openings(Way.FREE):
        if pool.quota_allows(slot, batch):
            yield _waits_for(pool, slot, batch, "they match and no quota forbids it")


def _preemptible_in_group(pool: Standing) -> Iterator[tuple[Slot, int]]:
    for slot, batch in pool.openings(Way.PRIORITY) if pool.groups else ():
        if pool.group_of(slot.holder) is pool.group_of(batch) is not pool.root:
            yield slot, batch


def _stuck_in_full_group(pool: Standing) -> Iterator[Finding]:
    for slot, batch in _preemptible_in_group(pool):
        submitter, weight = pool.view.submitter(batch), pool.policy.weight(slot)
        holds, quota = pool.view.usage(submitter.group), pool.view.quotas[submitter.group].own
        share, usage = (
            pool.share(submitter, min(holds, math.floor(quota))),
            pool.view.usage(submitter),
        )
        if holds + weight > quota and usage + weight <= share:
            yield _waits_for(
                pool,
                slot,
                batch,
                f"policy allows it, the slot is in its own full group {submitter.group.name},"
                f" and it holds {figure(usage)} of a fair share of {figure(share)}",
            )


PREEMPTION_SETTLES = Property(
    "preemption-settles",
    "With no new jobs, preemption comes to an end.",
    findings=lambda pool: iter(()),
    occurs=lambda pool: bool(pool.view.demands),
)
"""This one is about steps, not states: no cycle that makes a claim lies on a loop."""

PROPERTIES = (
    Property(
        "quota-respected",
        "A group that refuses surplus stays within its quota, its subgroups included.",
        _over_quota,
        _capped_group_has_jobs,
        lasting=False,
    ),
    Property(
        "quota-reachable",
        "A group with demand is not left below its quota while others hold more than theirs.",
        _left_below_quota,
        _group_waits,
    ),
    PREEMPTION_SETTLES,
    Property(
        "rank-wins",
        "A job that a slot ranks above its claim gets a slot, whatever its user's priority,"
        " unless a quota forbids it.",
        _outranked,
        lambda pool: any(pool.openings(Way.RANK)),
    ),
    Property(
        "no-slot-left-idle",
        "No slot stays idle beside a job that may use it.",
        _idle_beside_job,
        lambda pool: any(pool.openings(Way.FREE)),
    ),
    Property(
        "full-group-can-preempt",
        "In a group at its quota, a user below their fair share preempts where policy allows it.",
        _stuck_in_full_group,
        lambda pool: any(_preemptible_in_group(pool)),
    ),
)
