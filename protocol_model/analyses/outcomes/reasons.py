"""The limit that withholds a batch's match in a settled pool, and the knob that sets it."""

import math
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from protocol_model.allocation import knobs
from protocol_model.allocation.candidates import Refusal
from protocol_model.allocation.expressions import Question
from protocol_model.allocation.policy import ACCEPTS
from protocol_model.allocation.pool import Slot, SlotType
from protocol_model.allocation.rules import MatchKind
from protocol_model.allocation.wording import figure
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.history import changes
from protocol_model.site.groups import Group
from protocol_model.wording import counted


class Code(StrEnum):
    JOB_REQUIREMENTS = "job-requirements"
    SLOT_START = "slot-start"
    TOO_LARGE = "too-large"
    GROUP_QUOTA = "group-quota"
    CEILING = "ceiling"
    CONCURRENCY_LIMIT = "concurrency-limit"
    FAIR_SHARE = "fair-share"
    FRAGMENTED = "fragmented"
    SLOTS_TAKEN = "slots-taken"
    CONSTRAINT = "constraint"
    HELD = "held"
    NOT_IDLE = "not-idle"


class Reason(NamedTuple):
    code: Code
    text: str
    knob: str | None = None


def reasons_for(pool: Overview, batch: int) -> list[Reason]:
    """One for each way in which jobs of the batch are idle."""
    view, reasons = pool.view, []
    if lost := view.lost[batch]:
        text = f"{counted(lost, 'job')} matched without a claim, and not offered again"
        reasons.append(Reason(Code.NOT_IDLE, text, "WantClaiming"))
    if pending := view.pending[batch]:
        text = f"it waits for MAXJOBRETIREMENTTIME to end on {counted(pending, 'slot')}"
        reasons.append(Reason(Code.SLOTS_TAKEN, text, "MAXJOBRETIREMENTTIME"))
    if view.unmatched(batch):
        reasons.append(next(obstacles(pool, batch)))
    return reasons


def obstacles(pool: Overview, batch: int) -> Iterator[Reason]:
    """What stands between an unmatched job and a slot, the one to act on first. There is one."""
    whole = [slot for kind in pool.whole_slots if (slot := pool.whole_slot_for(kind, batch))]
    fitting = pool.view.fitting(batch)
    if not whole and not fitting:
        yield _ruled_out(pool, batch)
        return
    yield from _admins_limits(pool, batch, whole or fitting)
    offered = (slot for slot in fitting if slot.is_free or pool.view.candidates.can_preempt)
    kinds = {slot: pool.kind(slot, batch) for slot in offered if pool.view.is_offered(slot)}
    open_to_it = [slot for slot, kind in kinds.items() if isinstance(kind, MatchKind)]
    weight = min(pool.cost(slot, batch) for slot in open_to_it or fitting or whole)
    group = pool.group_of(batch)
    inside = any(not slot.is_free and pool.quota_allows(slot, batch) for slot in open_to_it)
    if (full := pool.full_groups(group, weight)) and not (inside and pool.group_limit(group) > 0):
        text = f"group {full[0].name}'s quota of {figure(pool.quota(full[0]))}, without surplus"
        yield Reason(Code.GROUP_QUOTA, text, quota_knob(full[0]))
    if open_to_it or pool.may_merge(batch):
        yield _by_arithmetic(pool, batch, open_to_it, weight)
    elif is_fragmented(pool, batch) or _adds_up(pool, batch):
        text = "enough is free in all, but in fragments: no one slot has room for it"
        yield Reason(Code.FRAGMENTED, text, "DEFRAG_DRAINING_MACHINES_PER_HOUR")
    else:
        yield _taken(pool, batch, fitting, [k for k in kinds.values() if isinstance(k, Refusal)])


def quota_knob(group: Group) -> str:
    return f"GROUP_QUOTA_{'' if group.static else 'DYNAMIC_'}{group.name}"


def requests_of(pool: Overview, slot: Slot, batch: int) -> list[float]:
    policy = pool.policy
    ads = policy.slot_ad(slot), policy.job(batch)
    questions = (Question(f"MY.Request{name}", of_job=True) for name in pool.view.pool.resources)
    return [policy.evaluator.number(each, *ads) or 0 for each in questions]


def _ruled_out(pool: Overview, batch: int) -> Reason:
    slots = [slot for each in pool.whole_slots.values() for slot in each]
    large = [
        s
        for s in slots
        if all(map(float.__le__, map(float, requests_of(pool, s, batch)), map(float, s.size)))
    ]
    if not large:
        return Reason(Code.TOO_LARGE, "no slot is large enough, even when it is empty")
    if not any(pool.policy.holds(ACCEPTS, slot, pool.policy.job(batch)) for slot in large):
        return Reason(Code.JOB_REQUIREMENTS, "the job's requirements rule out every slot")
    return Reason(Code.SLOT_START, "START refuses it on every slot that it could use", "START")


def _admins_limits(pool: Overview, batch: int, slots: list[Slot]) -> Iterator[Reason]:
    view, submitter = pool.view, pool.view.submitter(batch)
    for knob, passes in (
        (knobs.SUBMITTER_CONSTRAINT, view.is_fetched(view.pool.ad_of[batch])),
        (knobs.JOB_CONSTRAINT, pool.policy.is_requested(batch)),
        (knobs.SLOT_CONSTRAINT, any(pool.policy.passes(knobs.SLOT_CONSTRAINT, s) for s in slots)),
    ):
        if not passes:
            yield Reason(Code.CONSTRAINT, f"{knob} keeps it from the slots", knob)
    full = [view.full_limit(slot, batch) for slot in slots]
    if all(full) and (limit := view.knobs.concurrency_knob(full[0] or "")):
        most = figure(view.knobs.concurrency_limits[limit])
        yield Reason(Code.CONCURRENCY_LIMIT, f"the concurrency limit {full[0]} of {most}", limit)
    if pool.is_at_ceiling(submitter):
        yield Reason(Code.CEILING, f"its ceiling of {submitter.ceiling}, set with condor_userprio")


def is_fragmented(pool: Overview, batch: int) -> bool:
    """Whether the free parts of the machines that could run the job add up to enough for it."""
    whole = [slot for kind in pool.uncut if (slot := pool.whole_slot_for(kind, batch))]
    if not whole or any(slot.is_free for slot in pool.view.fitting(batch)):
        return False
    asked = enumerate(requests_of(pool, whole[0], batch))
    return all(sum(pool.uncut[slot.kind][n] for slot in whole) >= amount for n, amount in asked)


def _adds_up(pool: Overview, batch: int) -> bool:
    """The same, with the free slots too that would be too small for the job even when empty."""
    total = [0] * len(pool.view.pool.resources)
    for slot, count in (each for each in pool.view.slots.items() if each[0].is_free):
        asked = requests_of(pool, slot, batch)
        enough = tuple(
            max(n, math.ceil(amount)) for n, amount in zip(slot.size, asked, strict=True)
        )
        if enough != slot.size and pool.policy.matches(slot.bare._replace(size=enough), batch):
            total = [before + n * count for before, n in zip(total, slot.size, strict=True)]
            if all(before >= amount for before, amount in zip(total, asked, strict=True)):
                return True
    return False


def _taken(pool: Overview, batch: int, fitting: list[Slot], refusals: list[Refusal]) -> Reason:
    def taken(why: str, knob: str | None = None) -> Reason:
        return Reason(Code.SLOTS_TAKEN, f"no free slot fits, and {why}", knob)

    view, submitter = pool.view, pool.view.submitter(batch)
    kinds = (kind for kind, holders in pool.holders.items() if holders.keys() - {submitter})
    if not any(pool.whole_slot_for(kind, batch) for kind in kinds):
        return taken("its own jobs hold the rest")
    if not view.knobs.consider_preemption:
        return taken("NEGOTIATOR_CONSIDER_PREEMPTION is off", "NEGOTIATOR_CONSIDER_PREEMPTION")
    of_others = [s for s in fitting if not s.is_free and view.submitter(s.holder) is not submitter]
    if not of_others and not view.knobs.pslot_preemption:
        return taken("the others' slots are fragments too small for it", "ALLOW_PSLOT_PREEMPTION")
    if of_others and not any(map(pool.policy.is_offered, of_others)):
        return taken("MAXJOBRETIREMENTTIME protects the rest", "MAXJOBRETIREMENTTIME")
    if Refusal.RANK in refusals and Refusal.PREEMPTION_REQUIREMENTS not in refusals:
        return taken("RANK prefers the running jobs", "RANK")
    return taken("PREEMPTION_REQUIREMENTS refuses", "PREEMPTION_REQUIREMENTS")


def _by_arithmetic(pool: Overview, batch: int, open_to_it: list[Slot], weight: float) -> Reason:
    """Policy would give it a slot, so the negotiator's arithmetic does not."""
    submitter, policy = pool.view.submitter(batch), pool.policy
    group, limit = submitter.group, pool.group_limit(submitter.group)
    if open_to_it and all(
        slot.type is SlotType.PARTITIONABLE and not policy.cut(slot.bare, batch)
        for slot in open_to_it
    ):
        text = "it is matched, but the dynamic slot cut for it refuses it"
        return Reason(Code.SLOT_START, text, "START")
    inside = any(not slot.is_free and pool.group_of(slot.holder) is group for slot in open_to_it)
    may_preempt = inside and pool.view.rules.has(changes.FULL_GROUP_CAN_PREEMPT) and limit > 0
    if pool.groups and pool.view.usage(group) + weight > limit and not may_preempt:
        allocated = figure(pool.allocation.allocated[group])
        text = f"group {group.name}'s limit of {figure(limit)}, from an allocation of {allocated}"
        return Reason(Code.GROUP_QUOTA, text, quota_knob(group) if group.parent else None)
    return Reason(Code.FAIR_SHARE, f"its fair share of {figure(pool.share(submitter, limit))}")
