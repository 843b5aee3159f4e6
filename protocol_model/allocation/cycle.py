"""One negotiation cycle (matchmaker.cpp: negotiationTime), and every way in which it can end."""

import math
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from protocol_model.allocation.pool import Memory
from protocol_model.allocation.progress import Match, Progress, matches_in
from protocol_model.allocation.rounds import Round
from protocol_model.allocation.spins import negotiate_with_group
from protocol_model.allocation.ties import Ties
from protocol_model.allocation.view import NO_PROGRESS, Negotiating, View
from protocol_model.history import changes
from protocol_model.site.groups import Group


class Negotiated(NamedTuple):
    matches: tuple[tuple[Match, int], ...]
    memory: Memory
    story: tuple[str, ...]


def negotiate(view: View, ties: Ties) -> list[Negotiated]:
    if view.pool.root.children:
        ends = list(_allocation_rounds(view, ties))
    else:
        everyone = Negotiating(view.pool.root, {}, {})
        ends = [
            (end, Memory())
            for end in negotiate_with_group(view, ties, everyone, math.inf, NO_PROGRESS)
        ]
    results: dict[Hashable, Negotiated] = {}
    for end, memory in ends:
        result = Negotiated(tuple(matches_in(end.counts)), memory, end.story)
        results.setdefault((result.matches, memory), result)
    return list(results.values())


def first_round(view: View) -> Round:
    """The allocation with which a cycle begins, to show and to explain limits with."""
    return Round(view, view.group_demands, NO_PROGRESS, 1, lambda options: options[0])


def _allocation_rounds(view: View, ties: Ties) -> Iterator[tuple[Progress, Memory]]:
    """hgq_negotiate_with_all_groups: allocate again while some allocation goes unused."""
    going_on = [(NO_PROGRESS, view.group_demands)]
    for number in range(1, view.knobs.allocation_rounds + 1):
        following = {}
        for start, demand in going_on:
            for allocation in _allocations(view, ties, demand, start, number):
                for end in allocation.negotiate(ties):
                    left = allocation.demand_after(end)
                    repeats = end.counts == start.counts and left == demand and number > 1
                    if (
                        number == view.knobs.allocation_rounds
                        or repeats
                        or allocation.is_used_up(end)
                    ):
                        yield end, _memory(view, allocation, left)
                    else:
                        following[end.identity(), *left.values()] = (end, left)
        if not (going_on := list(following.values())):
            return


def _allocations(
    view: View, ties: Ties, demand: Mapping[Group, float], start: Progress, number: int
) -> list[Round]:
    rounds = ties.each(partial(Round, view, demand, start, number))
    return list({(each.served, *each.allocated.values()): each for each in rounds}.values())


def _memory(view: View, last: Round, demand: Mapping[Group, float]) -> Memory:
    memory, has = Memory(), view.rules.has
    if not view.knobs.use_slot_weights:
        before = view.state.memory.last_served or [0] * len(demand)
        times = [
            math.inf if group in last.served or demand[group] <= 0 else time
            for group, time in zip(demand, before, strict=True)
        ]
        places = {time: place for place, time in enumerate(sorted(set(times)))}
        memory = memory._replace(last_served=tuple(places[time] for time in times))
    # 7.6 looks the quota up afresh at each scan.
    is_stale = has(changes.REMOTE_QUOTA_IS_STALE) and not has(changes.PUBLISHES_QUOTA)
    if is_stale and "remotegroupquota" in view.candidates.reads:
        memory = memory._replace(published_quotas=tuple(last.published_quotas.values()))
    return memory
