"""The least and the most that each user and group has, over all outcomes."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product

from protocol_model.allocation.pool import Slot, SlotType, Submitter
from protocol_model.allocation.view import View
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.site.groups import Group

Span = tuple[float, float]
Spans = dict[str, Span]
"""Of `running`, `idle` and `holds`."""


@dataclass(frozen=True)
class Ranges:
    users: dict[str, Spans]
    groups: dict[str, Spans]
    """With their subgroups'. The whole pool is `<none>`."""
    exact: bool = True
    """False for bounds, which contain every outcome but need not be reached."""


def ranges_over(views: Iterable[View], peers: Mapping[Submitter | Group, Hashable]) -> Ranges:
    """Of equal `peers`, each can have what any of them has."""
    seen: dict[Hashable, set[tuple[float, float]]] = {}
    for view in views:
        pool = Overview(view)
        below = dict.fromkeys(view.pool.root.subtree(), 0)
        for each in view.pool.submitters:
            running = sum(view.running[batch] for batch in each.batches)
            seen.setdefault(peers.get(each, each), set()).add((running, pool.ledger.usage[each]))
            for group in each.group.lineage():
                below[group] += running
        for group, running in below.items():
            seen.setdefault(peers.get(group, group), set()).add((running, pool.holds(group)))

    def spans(who: Submitter | Group) -> tuple[Span, Span]:
        running, holds = zip(*seen[peers.get(who, who)], strict=True)
        return (min(running), max(running)), (min(holds), max(holds))

    everyone: list[Submitter | Group] = [*view.pool.submitters, *below]
    return _ranges(view, {who: spans(who) for who in everyone}, exact=True)


def bounds(first: View) -> Ranges:
    """What holds whatever the ties: a job that nobody can preempt stays, and the others get no more
    than the slots that are to be had."""
    pool, overview, stays = first.pool, Overview(first), not first.candidates.can_preempt
    to_be_had = [(slot, count) for slot, count in pool.slots if slot.is_free or not stays]
    # A partitionable slot weighs as much as its parts only if the weight is that of the cores.
    by_cores = all(kind.ad["slotweight"].lower() == "cpus" for kind in pool.kinds)
    cores = sum(max(slot.cpus, slot.type is SlotType.STATIC) * count for slot, count in to_be_had)
    kept: dict[Submitter | Group, list[float]] = {g: [0, 0] for g in pool.root.subtree()}
    more: dict[Submitter | Group, list[float]] = {g: [0, 0] for g in pool.root.subtree()}
    for each in pool.submitters:
        running = sum(first.running[batch] for batch in each.batches)
        kept[each] = [running, overview.ledger.usage[each]] if stays else [0, 0]
        room = [_room(overview, batch, to_be_had, by_cores) for batch in each.batches]
        more[each] = [sum(jobs for jobs, _ in room), sum(jobs * weight for jobs, weight in room)]
        for group, figures in product(each.group.lineage(), (kept, more)):
            figures[group] = [a + b for a, b in zip(figures[group], figures[each], strict=True)]
    found: dict[Submitter | Group, tuple[Span, Span]] = {}
    for who, (jobs, weight) in kept.items():
        more_jobs, more_weight = min(more[who][0], cores), more[who][1]
        more_weight = min(more_weight, cores) if by_cores else more_weight
        found[who] = (int(jobs), int(jobs + more_jobs)), (weight, weight + more_weight)
    return _ranges(first, found, exact=False)


def _room(
    pool: Overview, batch: int, to_be_had: list[tuple[Slot, int]], by_cores: bool
) -> tuple[float, float]:
    """At most how many of the jobs can get one of these slots, and the most that one can weigh."""
    view, policy, stays = pool.view, pool.policy, not pool.view.candidates.can_preempt
    jobs = view.pool.batches[batch].submitted[-1] - view.running[batch] * stays
    whole = [slot for slots in pool.whole_slots.values() for slot in slots]
    if stays and all(slot.type is SlotType.STATIC for slot in whole):
        fits = [(slot, count) for slot, count in to_be_had if policy.matches(slot, batch)]
        weights = (policy.weight(slot) for slot, _ in fits)
        return min(jobs, sum(count for _, count in fits)), max(weights, default=0)
    # A job that preempts may get a slot that is larger than it needs.
    is_sized = stays and by_cores and policy.job(batch).get("requestcpus", "").isdecimal()
    costs = (pool.cost(slot, batch) if is_sized else policy.weight(slot) for slot in whole)
    return jobs, max(costs, default=0)


def _ranges(
    view: View, found: Mapping[Submitter | Group, tuple[Span, Span]], exact: bool
) -> Ranges:
    pool = view.pool
    jobs: dict[Submitter | Group, int] = dict.fromkeys(found, 0)
    for batch in pool.batches:
        jobs[batch.submitter] += batch.submitted[-1]
        for group in batch.submitter.group.lineage():
            jobs[group] += batch.submitted[-1]

    def spans(who: Submitter | Group) -> Spans:
        (least, most), holds = found[who]
        return {
            "running": (least, most),
            "idle": (jobs[who] - most, jobs[who] - least),
            "holds": holds,
        }

    groups = pool.root.subtree() if pool.root.children else []
    return Ranges(
        {s.name: spans(s) for s in pool.submitters}, {g.name: spans(g) for g in groups}, exact
    )
