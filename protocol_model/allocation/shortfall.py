"""The limit that keeps a job idle in a settled pool."""

from typing import NamedTuple

from protocol_model.allocation.policy import Refusal
from protocol_model.allocation.pool import Slot, SlotType
from protocol_model.allocation.rules import Way
from protocol_model.allocation.standing import Standing
from protocol_model.allocation.wording import figure
from protocol_model.wording import counted


class Limit(NamedTuple):
    code: str
    text: str


_REFUSALS = {
    Refusal.OWN_JOB: Limit("pool-size", "its own jobs hold every slot that fits"),
    Refusal.RANK: Limit("rank", "no free slot fits, and RANK prefers the running jobs"),
    Refusal.PRIORITY: Limit("priority", "no free slot fits, and its priority is no better"),
    Refusal.PREEMPTION_REQUIREMENTS: Limit(
        "preemption-requirements", "no free slot fits, and PREEMPTION_REQUIREMENTS refuses"
    ),
}


def limits_on(pool: Standing, batch: int) -> list[Limit]:
    view, limits = pool.view, []
    if view.lost[batch]:
        jobs = counted(view.lost[batch], "job")
        limits.append(Limit("lost-match", f"{jobs} matched without a claim, and not offered again"))
    if view.pending[batch]:
        slots = counted(view.pending[batch], "slot")
        limits.append(Limit("retirement", f"it waits for MAXJOBRETIREMENTTIME to end on {slots}"))
    if view.requests(batch):
        limits.append(_limit_on_requests(pool, batch))
    return limits


def _limit_on_requests(pool: Standing, batch: int) -> Limit:
    policy, group = pool.policy, pool.group_of(batch)
    fitting = [slot for slot in pool.view.slots if policy.matches(slot, batch)]
    if not fitting:
        return Limit("requirements", "no slot fits: START, the job's requirements or its size")
    ways = {slot: pool.way(slot, batch) for slot in fitting if policy.is_offered(slot)}
    open_to_it = [slot for slot, way in ways.items() if isinstance(way, Way)]
    weight = min(pool.cost(slot, batch) for slot in open_to_it or fitting)
    inside = any(not slot.is_free and pool.quota_allows(slot, batch) for slot in open_to_it)
    full = pool.full_groups(group, weight)
    if full and not (inside and pool.group_limit(group) > 0):
        quota = figure(pool.quota(full[0]))
        return Limit("group-quota", f"group {full[0].name}'s quota of {quota}, without surplus")
    if open_to_it:
        return _share_limit(pool, batch, open_to_it, weight)
    if any(pool.view.submitter(slot.holder) is not pool.view.submitter(batch) for slot in fitting):
        if not pool.view.knobs.consider_preemption:
            return Limit(
                "no-preemption", "no free slot fits, and NEGOTIATOR_CONSIDER_PREEMPTION is off"
            )
        if all(way is Refusal.OWN_JOB for way in ways.values()):
            return Limit(
                "retirement", "no free slot fits, and MAXJOBRETIREMENTTIME protects the rest"
            )
    refusals = [way for way in ways.values() if isinstance(way, Refusal)]
    return _REFUSALS[max(refusals, key=lambda refusal: refusal.value, default=Refusal.OWN_JOB)]


def _share_limit(pool: Standing, batch: int, open_to_it: list[Slot], weight: float) -> Limit:
    """Policy would give it a slot, so the negotiator's arithmetic does not."""
    submitter = pool.view.submitter(batch)
    group, limit = submitter.group, pool.group_limit(submitter.group)
    if all(
        s.type is SlotType.PARTITIONABLE and not pool.policy.carve(s, batch) for s in open_to_it
    ):
        return Limit("dynamic-slot", "it is matched, but the dynamic slot cut for it refuses it")
    inside = any(not slot.is_free and pool.group_of(slot.holder) is group for slot in open_to_it)
    may_preempt_inside = inside and pool.view.rules.has_two_limits and limit > 0
    if pool.groups and pool.view.usage(group) + weight > limit and not may_preempt_inside:
        allocated = figure(pool.allocation.allocated[group])
        return Limit(
            "group-limit",
            f"group {group.name}'s limit of {figure(limit)}, from an allocation of {allocated}",
        )
    return Limit("fair-share", f"its fair share of {figure(pool.share(submitter, limit))}")
