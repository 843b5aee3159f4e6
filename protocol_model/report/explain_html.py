"""The HTML report of `explain`: a timeline of the slots, each eviction, and each job's story."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from protocol_model.analyses.explain.history import MOST_SPANS
from protocol_model.analyses.explain.results import Explanation, Run, Timeline
from protocol_model.inputs.logs.lines import written
from protocol_model.report import explain as text
from protocol_model.report import page

FILE_NAME = "index.html"
MOST_DETAILS = 2000
MOST_BARS = 50_000
MOST_ROWS = 500
MARK = 24
"""Pixels that a mark has to itself. Entries that are closer share one."""
NARROWEST, WIDEST = 720, 24_000
_TICK = 110
"""The least pixels between two ticks."""
_HOUR, _DAY = 3600, 86400
_STEPS = (
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    _HOUR,
    3 * _HOUR,
    6 * _HOUR,
    12 * _HOUR,
)


class Bar(NamedTuple):
    left: float
    width: float
    kind: str
    title: str


class Mark(NamedTuple):
    left: float
    entries: list[tuple[int, Run]]


class Row(NamedTuple):
    name: str
    bars: list[Bar]
    marks: list[Mark]


class Axis(NamedTuple):
    begins: float
    length: float
    pixels: int
    """The least width. The page scrolls it sideways."""

    def percent(self, seconds: float) -> float:
        return round(min(max(seconds - self.begins, 0) / self.length, 1) * 100, 3)

    def ticks(self) -> Iterator[tuple[float, str]]:
        least = self.length * _TICK / self.pixels
        step = next((step for step in _STEPS if step >= least), -(-least // _DAY) * _DAY)
        style = "%b %d" if step >= _DAY else "%b %d %H:%M" if step >= 60 else "%H:%M:%S"
        seconds = -(-self.begins // step) * step
        while seconds <= self.begins + self.length - least * 0.8:
            yield self.percent(seconds), written(seconds, style)
            seconds += step


def as_html(explanation: Explanation) -> str:
    evictions = explanation.evictions[-MOST_DETAILS:]
    marked: dict[tuple[str | None, str | None], list[tuple[int, Run]]] = defaultdict(list)
    for number, run in enumerate(evictions):
        marked[run.machine or run.startd, run.slot].append((number, run))
    timelines = sorted(explanation.timelines, key=lambda t: _key(t) not in marked)[:MOST_ROWS]
    timelines.sort(key=lambda t: (_key(t)[0] or "", len(t.slot or ""), t.slot or ""))
    most = min(MOST_SPANS, max(20, MOST_BARS // max(len(timelines), 1)))
    axis = _axis(timelines, evictions, most) if timelines else None
    rows = [_row(each, marked[_key(each)], axis, most) for each in timelines] if axis else []
    return page.part(
        "timeline.html",
        explanation=explanation,
        evictions=evictions,
        axis=axis,
        rows=rows,
        machine=timelines[0].machine if len({_key(each)[0] for each in timelines}) == 1 else None,
        is_cut=any(len(each.spans) >= most for each in timelines),
        stories=text.stories(explanation),
        most=MOST_DETAILS,
        text=text,
    )


def _key(timeline: Timeline) -> tuple[str | None, str | None]:
    return timeline.machine or timeline.startd, timeline.slot


def _axis(timelines: Sequence[Timeline], evictions: Sequence[Run], most: int) -> Axis:
    """It holds every entry on the page, and widens with the number on one slot."""
    crowded = [each.spans[-most].seconds for each in timelines if len(each.spans) >= most]
    begins = max(crowded) if crowded else min(each.spans[0].seconds for each in timelines)
    begins = min([begins, *(run.seconds for run in evictions[:1])])
    ends = max([*(each.ends for each in timelines), *(run.seconds for run in evictions[-1:])])
    busiest = max(Counter((run.machine, run.slot) for run in evictions).values(), default=0)
    length = max(ends - begins, 1) * 1.03  # The last state is to be seen, though it has no length.
    return Axis(begins, length, min(max(NARROWEST, busiest * MARK * 3), WIDEST))


def _row(timeline: Timeline, entries: Sequence[tuple[int, Run]], axis: Axis, most: int) -> Row:
    spans, percent = timeline.spans[-most:], axis.percent
    _, *stops = *(span.seconds for span in spans), timeline.ends + axis.length / 50
    bars = [
        Bar(
            percent(span.seconds),
            round(percent(stop) - percent(span.seconds), 3),
            span.phase.lower().replace("/", " "),
            f"{span.time} {span.phase}{f', job {span.job}' if span.job else ''}",
        )
        for span, stop in zip(spans, stops, strict=True)
        if stop >= axis.begins and not span.phase.startswith("absent")
    ]
    marks: list[Mark] = []
    for number, run in entries:
        left = percent(run.seconds)
        if not marks or (left - marks[-1].left) * axis.pixels / 100 >= MARK:
            marks.append(Mark(left, []))
        marks[-1].entries.append((number, run))
    return Row(text.place(timeline.machine, timeline.slot, timeline.startd), bars, marks)
