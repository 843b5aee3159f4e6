"""The least and the most that each user and group has, over all outcomes."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from protocol_model.allocation.groups import Group
from protocol_model.allocation.pool import SlotType, Submitter
from protocol_model.allocation.view import View
from protocol_model.analyses.outcomes.overview import Overview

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
    """What holds whatever the ties: a job that nobody can preempt stays, and none runs where it
    does not fit."""
    pool, overview = first.pool, Overview(first)
    stays = not first.candidates.can_preempt
    found: dict[Submitter | Group, tuple[Span, Span]] = {}
    for each in pool.submitters:
        running = sum(first.running[batch] for batch in each.batches) * stays
        room = [_room(overview, batch) for batch in each.batches]
        most = [
            (min(pool.batches[b].submitted[-1], n), w)
            for b, (n, w) in zip(each.batches, room, strict=True)
        ]
        holds = overview.ledger.usage[each] * stays, sum(n * weight for n, weight in most)
        found[each] = (running, sum(n for n, _ in most)), holds
    for group in pool.root.subtree():
        below = [found[each] for each in pool.submitters if group in each.group.lineage()]
        running_, holds_ = (
            (sum(s[n][0] for s in below), sum(s[n][1] for s in below)) for n in (0, 1)
        )
        found[group] = running_, holds_
    cores = sum(max(slot.cpus, slot.type is SlotType.STATIC) * n for slot, n in pool.slots)
    # A partitionable slot's weight is the sum of its parts' only if it is that of the cores.
    by_cores = pool.knobs.use_slot_weights and all(
        k.ad["slotweight"].lower() == "cpus" for k in pool.kinds
    )
    capped = {
        who: ((run[0], min(run[1], cores)), (held[0], min(held[1], cores) if by_cores else held[1]))
        for who, (run, held) in found.items()
    }
    return _ranges(first, capped, exact=False)


def _room(pool: Overview, batch: int) -> tuple[float, float]:
    """At most how many of the jobs can run at once, and the most that one of them can weigh."""
    view, policy = pool.view, pool.policy
    is_cut = any(slot.type is not SlotType.STATIC for slot, _ in view.pool.slots)
    whole = [slot for slots in pool.whole_slots.values() for slot in slots]
    if not view.candidates.can_preempt and not is_cut:
        fits = [(s, n) for s, n in view.pool.slots if s.holder == batch or policy.matches(s, batch)]
        return sum(n for _, n in fits), max((policy.weight(s) for s, _ in fits), default=0)
    # A job may preempt a slot that is larger than it needs, or be cut more than the first time.
    is_sized = (
        not view.candidates.can_preempt and policy.job(batch).get("requestcpus", "").isdecimal()
    )
    by_cores = all(kind.ad["slotweight"].lower() == "cpus" for kind in view.pool.kinds)
    weights = [pool.cost(s, batch) if is_sized and by_cores else policy.weight(s) for s in whole]
    weights += [policy.weight(slot) for slot, _ in view.pool.slots if slot.holder == batch]
    return float("inf"), max(weights, default=0)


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
