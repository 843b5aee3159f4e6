"""The HTML report of `explain`: a timeline of the slots, and each eviction."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from protocol_model.analyses.explain.history import MOST_SPANS
from protocol_model.analyses.explain.results import Eviction, Explanation, Timeline
from protocol_model.report import explain as text
from protocol_model.report.escaping import printable

FILE_NAME = "index.html"
MOST_DETAILS = 2000
MOST_BARS = 50_000


class Bar(NamedTuple):
    left: float
    width: float
    kind: str
    title: str


class Row(NamedTuple):
    name: str
    bars: list[Bar]
    marks: list[tuple[float, int, Eviction]]


def as_html(explanation: Explanation) -> str:
    environment = Environment(
        loader=PackageLoader("protocol_model.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    timelines = sorted(explanation.timelines, key=lambda t: (t.machine, len(t.slot), t.slot))
    most = min(MOST_SPANS, max(20, MOST_BARS // max(len(timelines), 1)))
    crowded = [each.spans[-most] for each in timelines if len(each.spans) >= most]
    first = max(crowded) if crowded else min((each.spans[0] for each in timelines), default=None)
    evictions = explanation.evictions[-MOST_DETAILS:]
    ends = max((each.ends for each in timelines), default=0)
    return environment.get_template("timeline.html").render(
        explanation=explanation,
        evictions=evictions,
        rows=list(_rows(timelines, evictions, first.seconds, ends)) if first else [],
        begins=first.time if first else "",
        length=text.duration(max(0, ends - first.seconds)) if first else "",
        is_cut=bool(crowded),
        text=text,
    )


def _rows(
    timelines: list[Timeline], evictions: list[Eviction], begins: float, ends: float
) -> Iterator[Row]:
    length = max(ends - begins, 1) * 1.02  # The last state is to be seen, though it has no length.

    def percent(seconds: float) -> float:
        return round(min(max(seconds - begins, 0) / length, 1) * 100, 3)

    marks = defaultdict(list)
    for number, each in enumerate(evictions):
        if each.seconds >= begins:
            marks[each.machine, each.slot].append((percent(each.seconds), number, each))
    several = len({each.machine for each in timelines}) > 1
    for timeline in timelines:
        _, *stops = *(span.seconds for span in timeline.spans), timeline.ends + length / 50
        bars = [
            Bar(
                percent(span.seconds),
                round(percent(stop) - percent(span.seconds), 3),
                span.phase.lower().replace("/", " "),
                f"{span.time} {span.phase}{f', job {span.job}' if span.job else ''}",
            )
            for span, stop in zip(timeline.spans, stops, strict=True)
            if stop >= begins and not span.phase.startswith("absent")
        ]
        name = f"{timeline.slot} of {timeline.machine}" if several else timeline.slot
        yield Row(name, bars, marks[timeline.machine, timeline.slot])
