"""Lays out the page's sequence diagram. The template turns these shapes into SVG."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from protocol_model.analyses.results import Belief, Trace
from protocol_model.protocol.vocabulary import COLLECTOR, NEGOTIATOR, SCHEDD, STARTD
from protocol_model.report import sequence
from protocol_model.report.escaping import one_line
from protocol_model.report.sequence import Arrow, Row

GUTTER, LANE, LINE, LETTER, PAD = 128, 184, 14, 6.3, 6
_ROLES = {
    SCHEDD: "holds the jobs",
    STARTD: "the truth about the slots",
    COLLECTOR: "keeps a copy",
    NEGOTIATOR: "matches by what it fetched",
}
# The first of these words that a belief contains gives it its colour.
_TONES = {
    "leaving": "Preempting|Retiring|Suspended|pending|waiting",
    "free": "Unclaimed",
    "claimed": "Claimed|Matched|claim on|running",
}


def tone(belief: str) -> str:
    return next((k for k, words in _TONES.items() if re.search(rf"\b({words})\b", belief)), "other")


@dataclass(frozen=True)
class Lane:
    name: str
    role: str
    x: int


@dataclass(frozen=True)
class Box:
    """Some lines of text in a frame, centred on `x`."""

    x: int
    y: int
    lines: Sequence[str]
    style: str
    truth: str = ""
    """A last line, for a belief that is wrong."""

    @property
    def width(self) -> int:
        return round(max(map(len, [*self.lines, self.truth])) * LETTER) + 3 * PAD

    @property
    def height(self) -> int:
        return (len(self.lines) + bool(self.truth)) * LINE + PAD


@dataclass(frozen=True)
class Band:
    """A stretch of a lane during which its daemon holds one belief."""

    x: int
    y: int
    width: int
    height: int
    tone: str
    stale: bool
    misleads: bool


@dataclass
class Line:
    arrow: Arrow
    start: int
    end: int
    y: int
    label: Sequence[str]
    arrives_at: int | None = None

    @property
    def way(self) -> int:
        return 1 if self.end > self.start else -1

    @property
    def tip(self) -> tuple[int, int]:
        if self.arrives_at is None:
            return self.end - self.way * 44, self.y + 8
        return self.end, self.arrives_at

    @property
    def path(self) -> str:
        """A slow message descends between its receiver's lane and the next."""
        (x, y), gap = self.tip, self.end - self.way * (LANE // 2 - 8)
        if y == self.y:
            return f"M{self.start} {y}H{x}"
        bend = gap - self.way * 50
        return f"M{self.start} {self.y}H{bend}C{gap + self.way * 16} {self.y} {gap - self.way * 30} {y} {x - self.way * 12} {y}H{x}"


@dataclass(frozen=True)
class Stripe:
    """The part of the diagram that belongs to a step."""

    y: int
    height: int
    title: Sequence[str]
    boxes: Sequence[Box]


class Drawing:
    def __init__(self, trace: Trace, rows: Sequence[Row]) -> None:
        names = sequence.lanes(trace)
        self._lane = LANE if any(row.views for row in rows) else 2 * LANE
        self.lanes = {
            name: Lane(name, _ROLES.get(sequence.role(name), ""), self._middle(place))
            for place, name in enumerate(names)
        }
        self.width = GUTTER + max(len(names) * self._lane, 2 * LANE) + PAD
        self._subjects: dict[str, dict[str, None]] = {name: {} for name in names}
        for daemon, subject in (key for row in rows for key in row.views if key[0] in names):
            self._subjects[daemon][subject] = None
        self._lines: dict[int, Line] = {}
        self._turns: list[int] = []
        self._y = 0
        self.stripes = [self._stripe(row) for row in rows]
        self.bottom = self._y + PAD
        self.lines = list(self._lines.values())
        self.bands = self._bands(rows)
        told = f"{sequence.ending(trace)} {trace.failure}"
        room = self.width - GUTTER - 6 * PAD
        self.failure = _wrap(told, int(room / 7.6), most=8)
        self.height = self.bottom + len(self.failure) * 18 + 4 * PAD

    def _middle(self, place: int) -> int:
        return GUTTER + place * self._lane + self._lane // 2

    def _stripe(self, row: Row) -> Stripe:
        top, boxes = self._y, []
        self._y += PAD
        for arrow in row.arriving:
            self._lines[id(arrow)].arrives_at = self._y + PAD
            self._y += 2 * PAD
        for arrow in row.leaving:
            if arrow.is_local:
                boxes.append(self._deed(arrow.message.sender, arrow.message.text))
            else:
                self._send(arrow)
        if not row.arriving and not row.leaving:
            boxes.append(self._deed(row.step.actor, row.title if row.views else row.step.text))
        self._turns.append(self._y)
        boxes += self._notes(row)
        title = _wrap(row.title, 15, most=3)
        self._y = max(self._y + PAD // 2, top + len(title) * 13 + 2 * PAD + 4)
        return Stripe(top, self._y - top, title, boxes)

    def _deed(self, daemon: str, text: str) -> Box:
        box = Box(self.lanes[daemon].x, self._y, _wrap(text, self._room, most=8), "deed")
        self._y += box.height + PAD // 2
        return box

    @property
    def _room(self) -> int:
        return int((self._lane - 4 * PAD) / LETTER)

    def _send(self, arrow: Arrow) -> None:
        sender, receiver = arrow.message.sender, arrow.message.receiver
        start, end = self.lanes[sender].x, self.lanes[receiver].x
        way = 1 if end > start else -1
        start, end = start + way * self._edge(sender), end - way * (self._edge(receiver) + 1)
        label = _wrap(arrow.message.text, int((min(abs(end - start), 2 * LANE) - PAD) / 5.9), 4)
        self._y += len(label) * 13 + 3
        self._lines[id(arrow)] = Line(
            arrow, start, end, self._y, label, self._y if arrow.is_prompt else None
        )
        self._y += PAD + (16 if arrow.warning or arrow.message.arrives is None else 0)

    def _notes(self, row: Row) -> list[Box]:
        boxes, free = [], dict.fromkeys(self.lanes, self._y)
        for belief in (each for each in row.news if each.daemon in self.lanes):
            boxes.append(self._note(belief, free[belief.daemon]))
            free[belief.daemon] += boxes[-1].height + PAD // 2
        self._y = max(free.values())
        return boxes

    def _note(self, belief: Belief, y: int) -> Box:
        is_plain = (
            len(self._subjects[belief.daemon]) == 1 and sequence.role(belief.daemon) != SCHEDD
        )
        text = sequence.gist(belief) if is_plain else f"{belief.subject}: {sequence.gist(belief)}"
        style, truth = tone(sequence.gist(belief)), ""
        if sequence.misleads(belief):
            actual = belief.actual.split()[0].rstrip(",")
            style, truth = f"{style} wrong", f"really {actual}"
            if sequence.role(belief.daemon) == SCHEDD:
                truth = "but its claim id is dead"
            elif text.split()[0].rstrip(",") == actual.partition("/")[0]:
                truth = "but that has changed"
        lines = _wrap(text.replace(", with the ", ", "), self._room, most=4)
        return Box(self.lanes[belief.daemon].x, y, lines, style, truth)

    def _thickness(self, daemon: str) -> int:
        return max(2, min(18, 40 // max(len(self._subjects[daemon]), 1)))

    def _edge(self, daemon: str) -> int:
        return len(self._subjects[daemon]) * self._thickness(daemon) // 2

    def _bands(self, rows: Sequence[Row]) -> list[Band]:
        bands = []
        for row, top, bottom in zip(
            rows, self._turns, [*self._turns[1:], self.bottom], strict=False
        ):
            for (daemon, subject), belief in row.views.items():
                if daemon in self.lanes:
                    width, place = self._thickness(daemon), [*self._subjects[daemon]].index(subject)
                    x = self.lanes[daemon].x - self._edge(daemon) + place * width
                    looks = tone(sequence.gist(belief)), belief.stale, sequence.misleads(belief)
                    bands.append(Band(x, top, width, bottom - top, *looks))
        return bands


def _wrap(text: str, width: int, most: int) -> list[str]:
    lines = textwrap.wrap(one_line(text), width, max_lines=most, placeholder=" …")
    return lines or [""]
