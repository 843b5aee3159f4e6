"""What is sure of a job however the ties fall, for a pool that has too many of them to try."""

from protocol_model.analyses.outcomes.overview import Overview


def stays_as_it_is(first: Overview, batch: int, is_running: bool) -> bool:
    """Where nobody is preempted, jobs stay, usage only grows, and free slots only shrink."""
    view = first.view
    if view.candidates.can_preempt:
        return False
    return (
        is_running
        or first.is_at_ceiling(view.submitter(batch))
        or bool(view.full_limit(None, batch))
        or _group_is_full(first, batch)
        or not _has_room(first, batch)
    )


def _group_is_full(first: Overview, batch: int) -> bool:
    """The pool's weight, and so the quota, stays only if a slot weighs as much as its cores."""
    group, pool = first.group_of(batch), first.view.pool
    by_cores = all(kind.ad["slotweight"].lower() == "cpus" for kind in pool.kinds)
    is_fixed = by_cores and pool.knobs.use_slot_weights and not pool.knobs.constraints
    is_capped = not (group.accepts_surplus or group.autoregroup or group.children)
    return is_fixed and is_capped and first.holds(group) >= first.quota(group)


def _has_room(first: Overview, batch: int) -> bool:
    asked = (first.policy.job(batch).get(name, "") for name in ("requestcpus", "requestmemory"))
    least = [int(text) if text.isdecimal() else 0 for text in asked]
    return any(
        first.policy.matches(slot, batch) or (slot.cpus and all(map(int.__ge__, slot.size, least)))
        for slot, _ in first.view.state.slots
        if slot.is_free
    )
