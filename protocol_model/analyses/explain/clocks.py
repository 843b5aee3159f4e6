"""Finds how far two logs' clocks are apart, from moments that both have."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice

from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import SKEW, Clock, may_have_day_first
from protocol_model.wording import duration

ZONE = 1800
"""Time zones differ by multiples of this, but for a few that need more evidence."""
_FARTHEST = 26 * 3600 + SKEW
_CLOSE = 5
"""Seconds within which two logs tell of one moment."""
_MOST_MOMENTS, _MOST_REPEATS = 1000, 50
_TWELVE_DAYS = 12 * 86400


def settle_order_of_dates(logs: Sequence[Log], near: float) -> None:
    """Logs with no day over 12 have the day first if they would else leap by whole months, or
    if only then they are of the same time as the other logs."""

    def span(log: Log, day_first: bool | None) -> tuple[float, float]:
        clock = Clock(near, day_first)
        return clock(log.first_line), clock(log.last_line)

    unsure = dict.fromkeys(
        log for log in logs if log.clock.day_first is None and may_have_day_first(log.first_line)
    )
    usual, swapped = ([span(log, order) for log in unsure] for order in (False, True))
    if not unsure or not all(-SKEW <= ends - begins <= _TWELVE_DAYS for begins, ends in swapped):
        return
    sure = [time for log in logs if log not in unsure for time in span(log, log.clock.day_first)]
    earliest, latest = min(sure, default=0) - _FARTHEST, max(sure, default=0) + _FARTHEST

    def meet_the_others(spans: list[tuple[float, float]]) -> bool:
        return any(begins <= latest and earliest <= ends for begins, ends in spans)

    leaps = any(ends - begins > _TWELVE_DAYS for begins, ends in usual)
    if leaps or (meet_the_others(swapped) and not meet_the_others(usual)):
        for log in unsure:
            log.clock.day_first = True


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
    ) -> float | None:
        """Seconds by which the first log's clock is ahead. None if they have nothing in common.

        A moment's key says what happened, such as that a job started on a slot. That may happen
        again and again, so the answer is the difference that most pairs agree on.
        """
        shared = list(islice(((k, t) for k, t in moments if known.get(k)), _MOST_MOMENTS))
        gaps = sorted(
            gap
            for key, seconds in shared
            for theirs in known[key][:_MOST_REPEATS]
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
            return 0
        if abs(best) > SKEW:
            zone = round(best / ZONE * 2) * ZONE / 2
            is_zone = abs(best - zone) <= SKEW
            self.warnings[name] = (
                f"The clock of {name} is {duration(abs(zone if is_zone else best))} "
                f"{'ahead of' if best > 0 else 'behind'} that of {other}"
                f"{', as in another time zone' if is_zone else ''}. The logs were compared with "
                "that in mind, and each time is shown as its own log has it."
            )
        return best
