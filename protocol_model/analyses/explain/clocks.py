"""Finds how far two logs' clocks are apart, from moments that both have."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import (
    DAY,
    HOUR,
    SKEW,
    Clock,
    Order,
    may_change_clocks,
    may_have_another_order,
)
from protocol_model.wording import duration

ZONE = 1800
"""Time zones differ by multiples of this, but for a few that need more evidence."""
_FARTHEST = 26 * HOUR + SKEW
_CLOSE = 5
"""Seconds within which two logs tell of one moment."""
_MOST_MOMENTS, _MOST_REPEATS = 1000, 50
_TWELVE_DAYS = 12 * DAY


def settle_order_of_dates(logs: Sequence[Log], near: float) -> None:
    """Logs that fit two orders have the rarer one if they would else leap by whole months, or
    if only then they are of the same time as the other logs."""
    _settle(logs, near, None, Order.DAY_FIRST)
    _settle(logs, near, Order.DAY_FIRST, Order.YEAR_FIRST)


def _settle(logs: Sequence[Log], near: float, taken: Order | None, rarer: Order) -> None:
    def span(log: Log, order: Order | None, near: float = near) -> tuple[float, float]:
        clock = Clock(near, order)
        return clock(log.first_line), clock(log.last_line)

    unsure = dict.fromkeys(
        log for log in logs if log.clock.order is taken and may_have_another_order(log.first_line)
    )
    usual, swapped = ([span(log, order) for log in unsure] for order in (taken, rarer))
    if not unsure or not all(-SKEW <= ends - begins <= _TWELVE_DAYS for begins, ends in swapped):
        return

    def meet_the_others(spans: list[tuple[float, float]]) -> bool:
        sure = [
            t for log in logs if log not in unsure for t in span(log, log.clock.order, spans[0][0])
        ]
        earliest, latest = min(sure, default=0) - _FARTHEST, max(sure, default=0) + _FARTHEST
        return any(begins <= latest and earliest <= ends for begins, ends in spans)

    leaps = not taken and any(ends - begins > _TWELVE_DAYS for begins, ends in usual)
    if leaps or (meet_the_others(swapped) and not meet_the_others(usual)):
        for log in unsure:
            log.clock.order = rarer


class Lead(NamedTuple):
    """Seconds by which a clock is ahead. That changes if only one of two keeps summer time."""

    seconds: Sequence[float] = (0,)
    changes: Sequence[float] = ()
    """The times at which each gives way to the next."""

    def corrected(self, time: float) -> float:
        return time - self.seconds[bisect_right(self.changes, time)]


NO_LEAD = Lead()


def _with_summer_time(usual: float, moments: Iterable[tuple[float, Sequence[float]]]) -> Lead:
    """Each moment comes with the times that the other log has for it."""

    def lead_at(time: float, theirs: Sequence[float]) -> float | None:
        leads = usual, usual + HOUR, usual - HOUR
        return next(
            (lead for lead in leads for t in theirs if abs(time - t - lead) <= _CLOSE), None
        )

    votes = sorted((t, lead) for t, theirs in moments if (lead := lead_at(t, theirs)) is not None)
    seconds, changes = [lead for _, lead in votes[:1]], []
    for (before, was), (after, lead) in pairwise(votes):
        if lead != was:
            days = range(int(before) - _FARTHEST // 2, int(after) + DAY + _FARTHEST // 2, DAY)
            if not any(map(may_change_clocks, days)):  # Then a job runs every hour.
                return Lead((usual,))
            seconds.append(lead)
            changes.append((before + after) / 2)
    return Lead(seconds, changes) if changes else Lead((usual,))


class Clocks:
    def __init__(self) -> None:
        self.warnings: dict[str, str] = {}

    def ahead(
        self,
        name: str,
        moments: Iterable[tuple[Hashable, float]],
        other: str,
        known: Mapping[Hashable, Sequence[float]],
        least: int = 1,
    ) -> Lead | None:
        """How far the first log's clock is ahead. None if they have nothing in common.

        A moment's key says what happened, such as that a job started on a slot. That may happen
        again and again, so the answer is the difference that most pairs agree on.
        """
        every = ((t, known[key][:_MOST_REPEATS]) for key, t in moments if known.get(key))
        shared = list(islice(every, _MOST_MOMENTS))
        gaps = sorted(
            gap
            for seconds, times in shared
            for theirs in times
            if abs(gap := seconds - theirs) <= _FARTHEST
        )
        if not gaps:
            return None

        def votes(gap: float, within: float = _CLOSE) -> int:
            return bisect_right(gaps, gap + within) - bisect_left(gaps, gap - within)

        def fits(gap: float) -> bool:
            if abs(gap) <= SKEW or abs(gap - round(gap / ZONE) * ZONE) <= SKEW:
                return votes(gap) >= least
            return votes(gap) >= max(3, least, len(shared) * 2 / 3)

        best = max(filter(fits, gaps), key=lambda gap: (votes(gap), -abs(gap)), default=0.0)
        best = gaps[bisect_left(gaps, best - _CLOSE) + votes(best) // 2] if best else best
        if votes(best) <= 2 * votes(0) or (abs(best) > SKEW and votes(best) <= votes(0, SKEW) / 2):
            best = 0
        lead = _with_summer_time(best, chain(shared, every))
        if abs(best := max(lead.seconds, key=abs)) > SKEW:
            zone = round(best / ZONE * 2) * ZONE / 2
            is_zone = abs(best - zone) <= SKEW
            self.warnings[name] = (
                f"The clock of {name} is {duration(abs(zone if is_zone else best))} "
                f"{'ahead of' if best > 0 else 'behind'} that of {other}"
                f"{', as in another time zone' if is_zone else ''}"
                f"{', for part of the year' if lead.changes else ''}. The logs were compared with "
                "that in mind, and each time is shown as its own log has it."
            )
        return lead
