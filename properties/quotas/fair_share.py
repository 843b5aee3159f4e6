"""What an admin expects of quotas and fair share, and the knob behind each disappointment."""

import math
from collections.abc import Iterator, Sequence

from protocol_model.allocation.pool import Slot, SlotType
from protocol_model.allocation.rules import MatchKind
from protocol_model.allocation.wording import describe_slots, figure
from protocol_model.analyses.outcomes.graph import Edge
from protocol_model.analyses.outcomes.overview import ROUNDING, Overview
from protocol_model.analyses.outcomes.properties import Blame, Breach, QuotaProperty
from protocol_model.analyses.outcomes.reasons import is_fragmented, reasons_for
from protocol_model.site.groups import Group

OVERSUBSCRIPTION = "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION"


def over_quota(pool: Overview) -> Iterator[Breach]:
    for group in (group for group in pool.groups if not group.accepts_surplus):
        holds = sum(pool.ledger.usage[each] for each in group.subtree() if not each.autoregroup)
        if holds > pool.quota(group) and not math.isclose(holds, pool.quota(group)):
            text = f"group {group.name} refuses surplus, yet holds {figure(holds)} on a quota of"
            yield Breach(group, f"{text} {figure(pool.quota(group))}")


def capped_group_has_jobs(pool: Overview) -> bool:
    groups = {ad.submitter.group for ad in pool.view.demands if not ad.submitter.group.autoregroup}
    return any(not above.accepts_surplus for group in groups for above in group.lineage())


def what_passed_the_quota(pool: Overview, breach: Breach, cycles: Sequence[Edge]) -> Blame:
    view, group = pool.view, breach.about
    assert isinstance(group, Group)
    matches = [m for m, _ in cycles[-1].matches if group in pool.group_of(m.batch).lineage()]
    whole = [match.slot for match in matches if match.slot.type is SlotType.PARTITIONABLE]
    if not matches:
        return Blame(None, "the group held that much from the start")
    if any(view.pool.kinds[slot.kind].claims_leftovers for slot in whole):
        text = "the schedd fills the rest of a partitionable slot without asking the negotiator"
        return Blame("CLAIM_PARTITIONABLE_LEFTOVERS", text)
    if any(match.victims or not match.slot.is_free for match in matches):
        return _what_preempts(pool, cycles, "a preemption is not held to the group's quota")
    if not view.knobs.strict_quota:
        return Blame(
            "NEGOTIATOR_STRICT_ENFORCE_QUOTA", "a parent's quota does not bind its subgroups"
        )
    return Blame(None, "each submitter may round its limit up to a whole slot, in the same spin")


def _what_preempts(pool: Overview, cycles: Sequence[Edge], text: str) -> Blame:
    policy = pool.policy
    by_priority = any(
        policy.rank(slot.bare, match.batch) <= policy.current_rank(slot)
        for edge in cycles
        for match, _ in edge.matches
        for slot in (match.slot, *dict(match.victims))
        if not slot.is_free
    )
    return Blame("PREEMPTION_REQUIREMENTS" if by_priority else "RANK", text)


quota_respected = QuotaProperty(
    "quota-respected",
    "A group that refuses surplus stays within its quota, its subgroups included.",
    over_quota,
    capped_group_has_jobs,
    what_passed_the_quota,
    lasting=False,
)


def left_below_quota(pool: Overview) -> Iterator[Breach]:
    for group in pool.groups:
        if pool.waiting_below[group] and pool.has_room(group, pool.view.least_weight):
            holds, quota = figure(pool.holds(group)), figure(pool.quota(group))
            text = f"group {group.name} has idle jobs and holds {holds} of its quota of {quota}"
            if why := _held_by_a_rival(pool, group) or _held_in_fragments(pool, group):
                yield Breach(group, f"{text}{why}")


def _held_by_a_rival(pool: Overview, group: Group) -> str | None:
    for slot in pool.view.slots:
        if slot.is_free or not pool.has_room(group, pool.policy.weight(slot)):
            continue
        if (excess := pool.excess(pool.group_of(slot.holder), group)) and any(
            pool.policy.matches(slot, batch) and pool.quota_allows(slot, batch)
            for batch in pool.waiting_below[group]
        ):
            holds, quota = figure(excess.holds), figure(excess.quota)
            return f", while {excess.group.name} holds {holds} on a quota of {quota}"
    return None


def _held_in_fragments(pool: Overview, group: Group) -> str | None:
    """Other groups' dynamic slots keep its jobs off machines on which they would fit."""
    holders = {
        (kind, each.group): None
        for kind in pool.uncut
        for each in pool.holders.get(kind, ())
        if group not in each.group.lineage()
    }
    for batch in pool.waiting_below[group]:
        for kind, rival in holders:
            whole = pool.whole_slot_for(kind, batch)
            if (
                whole
                and pool.has_room(group, pool.cost(whole, batch))
                and pool.quota_allows(whole, batch)
                and not any(slot.is_free for slot in pool.view.fitting(batch))
                and (pool.excess(rival, group) or is_fragmented(pool, batch))
            ):
                return (
                    f": its jobs fit the machines, but not the fragments that {rival.name} leaves"
                )
    return None


def what_keeps_the_quota(pool: Overview, breach: Breach, cycles: Sequence[Edge]) -> Blame:
    group, size = breach.about, pool.view.total_weight
    assert isinstance(group, Group)
    allocated = sum(pool.allocation.allocated.values())
    if (
        pool.view.knobs.oversubscription
        and not pool.root.autoregroup
        and allocated > size + ROUNDING
    ):
        text = f"the groups are allocated {figure(allocated)} in a pool of {figure(size)}"
        return Blame(OVERSUBSCRIPTION, f"{text}, and those that come first take it")
    if not _held_by_a_rival(pool, group):
        text = (
            "nothing puts the fragments together again, as a drain or ALLOW_PSLOT_PREEMPTION would"
        )
        return Blame("DEFRAG_DRAINING_MACHINES_PER_HOUR", text)
    return _what_withholds(pool, pool.waiting_below[group][0])


def _what_withholds(pool: Overview, batch: int) -> Blame:
    reason = reasons_for(pool, batch)[-1 if pool.view.requests(batch) else 0]
    return Blame(reason.knob, reason.text)


def what_withholds(pool: Overview, breach: Breach, cycles: Sequence[Edge]) -> Blame:
    assert breach.batch is not None
    return _what_withholds(pool, breach.batch)


quota_reachable = QuotaProperty(
    "quota-reachable",
    "A group with demand is not left below its quota while others hold more than theirs, or hold"
    " the machines in fragments.",
    left_below_quota,
    lambda pool: any(pool.group_of(batch) is not pool.root for batch in pool.waiting),
    what_keeps_the_quota,
)

preemption_settles = QuotaProperty(
    "preemption-settles",
    "With no new jobs, preemption comes to an end.",
    None,
    lambda pool: bool(pool.view.demands),
    lambda pool, _, cycles: _what_preempts(pool, cycles, "it lets each side take its slots back"),
)


def _waits_for(pool: Overview, slot: Slot, batch: int, although: str) -> Breach:
    name, which = pool.view.submitter(batch).name, describe_slots(pool.view, slot, 1)[2:]
    return Breach(batch, f"a job of {name} never gets a {which}, although {although}", batch)


def outranked(pool: Overview) -> Iterator[Breach]:
    for slot, batch in pool.openings(MatchKind.RANK):
        if pool.quota_allows(slot, batch) and pool.group_limit(pool.group_of(batch)) > 0:
            yield _waits_for(pool, slot, batch, "the slot ranks it above its claim")


rank_wins = QuotaProperty(
    "rank-wins",
    "A job that a slot ranks above its claim gets a slot, whatever its user's priority,"
    " unless a quota forbids it.",
    outranked,
    lambda pool: any(pool.openings(MatchKind.RANK)),
    what_withholds,
)


def idle_beside_job(pool: Overview) -> Iterator[Breach]:
    for slot, batch in pool.openings(MatchKind.FREE):
        if pool.quota_allows(slot, batch):
            yield _waits_for(pool, slot, batch, "they match and no quota forbids it")


no_slot_left_idle = QuotaProperty(
    "no-slot-left-idle",
    "No slot stays idle beside a job that may use it.",
    idle_beside_job,
    lambda pool: any(pool.openings(MatchKind.FREE)),
    what_withholds,
)


def preemptible_in_group(pool: Overview) -> Iterator[tuple[Slot, int]]:
    for slot, batch in pool.openings(MatchKind.PRIORITY) if pool.groups else ():
        if pool.group_of(slot.holder) is pool.group_of(batch) is not pool.root:
            yield slot, batch


def stuck_in_full_group(pool: Overview) -> Iterator[Breach]:
    for slot, batch in preemptible_in_group(pool):
        submitter, weight = pool.view.submitter(batch), pool.policy.weight(slot)
        holds, quota = pool.view.usage(submitter.group), pool.view.quotas[submitter.group].own
        share = pool.share(submitter, min(holds, math.floor(quota)))
        usage = pool.view.usage(submitter)
        if holds + weight > quota and usage + weight <= share:
            yield _waits_for(
                pool,
                slot,
                batch,
                f"policy allows it, the slot is in its own full group {submitter.group.name},"
                f" and it holds {figure(usage)} of a fair share of {figure(share)}",
            )


full_group_can_preempt = QuotaProperty(
    "full-group-can-preempt",
    "In a group at its quota, a user below their fair share preempts where policy allows it.",
    stuck_in_full_group,
    lambda pool: any(preemptible_in_group(pool)),
    what_withholds,
)
