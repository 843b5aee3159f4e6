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

GUTTER, LANE, LINE, PAD = 112, 204, 14, 6
BOLD = 1.17
"""How much wider bold text may be."""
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
    subjects: Sequence[str]
    """Lines that name its bands, from left to right."""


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
        widest = max(map(_width, self.lines)) * (BOLD if self.style == "deed" else 1)
        return round(max(widest, _width(self.truth) * BOLD) * 1.08) + 3 * PAD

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
            return self.end - self.way * 44, self.y + 10
        return self.end, self.arrives_at

    @property
    def path(self) -> str:
        """A slow message descends between its receiver's lane and the next."""
        x, y = self.tip
        if y == self.y:
            return f"M{self.start} {y}H{x}"
        bend, steep, back, level = (self.end - self.way * n for n in (140, 70, 116, 56))
        return f"M{self.start} {self.y}H{bend}C{steep} {self.y} {back} {y} {level} {y}H{x}"

    @property
    def warning_at(self) -> int:
        """A slow message is known to be overtaken only as it arrives."""
        return self.y + 15 if self.arrives_at in (None, self.y) else self.tip[1] + 4


@dataclass(frozen=True)
class Stripe:
    """The part of the diagram that belongs to a step."""

    y: int
    height: int
    actor_at: int
    title: Sequence[str]
    boxes: Sequence[Box]


class Drawing:
    def __init__(self, trace: Trace, rows: Sequence[Row]) -> None:
        names = sequence.lanes(trace)
        self._lane = LANE if any(row.views for row in rows) else 2 * LANE
        seen = {key for row in rows for key in row.views}
        self._subjects = {
            name: sorted((subject for daemon, subject in seen if daemon == name), key=_by_number)
            for name in names
        }
        self.lanes = {name: self._lane_of(name, place) for place, name in enumerate(names)}
        self.head = 40 + 13 * max((len(lane.subjects) for lane in self.lanes.values()), default=0)
        self.width = GUTTER + max(len(names) * self._lane, 2 * LANE) + PAD
        self._lines: dict[int, Line] = {}
        self._turns: list[int] = []
        self._y = 0
        self.stripes = [self._stripe(row, n == trace.loop) for n, row in enumerate(rows)]
        self.bottom = self._y + PAD
        self.lines = list(self._lines.values())
        self.bands = self._bands(rows)
        told = f"{sequence.ending(trace)} {sequence.failure(trace)}"
        room = self.width - GUTTER - 6 * PAD
        self.failure = _wrap(told, room * 0.76, most=8)
        self.height = self.bottom + len(self.failure) * 18 + 4 * PAD

    def _lane_of(self, name: str, place: int) -> Lane:
        named = " | ".join(each.partition(" (")[0] for each in self._subjects[name])
        middle = GUTTER + place * self._lane + self._lane // 2
        lines = _wrap(named, LANE - 5 * PAD, most=6) if named else []
        return Lane(name, _ROLES.get(sequence.role(name), ""), middle, lines)

    def _stripe(self, row: Row, begins_loop: bool) -> Stripe:
        top, boxes = self._y, []
        self._y += 4 * PAD if begins_loop else PAD
        for arrow in row.arriving:
            self._lines[id(arrow)].arrives_at = self._y + PAD
            self._y += 2 * PAD
        for arrow in row.leaving:
            if arrow.is_local:
                boxes.append(self._deed(arrow.message.sender, arrow.message.text, "deed"))
            else:
                self._send(arrow)
        if not row.arriving and not row.leaving:
            text = row.title if row.views else row.step.text
            boxes.append(self._deed(row.step.actor, text, "aside"))
        self._turns.append(self._y)
        boxes += self._notes(row)
        title = _wrap(row.title, 90, most=3)
        self._y = max(self._y + PAD // 2, top + len(title) * 13 + 2 * PAD + 4)
        return Stripe(top, self._y - top, self.lanes[row.step.actor].x, title, boxes)

    def _deed(self, daemon: str, text: str, style: str) -> Box:
        room = 1.4 * self._lane if sequence.role(daemon) == STARTD else self._lane - 6 * PAD
        lines = _wrap(text, room / BOLD if style == "deed" else room, most=8)
        box = Box(self.lanes[daemon].x, self._y, lines, style)
        self._y += box.height + PAD // 2
        return box

    def _send(self, arrow: Arrow) -> None:
        sender, receiver = arrow.message.sender, arrow.message.receiver
        start, end = self.lanes[sender].x, self.lanes[receiver].x
        way = 1 if end > start else -1
        start, end = start + way * self._edge(sender), end - way * (self._edge(receiver) + 1)
        label = _wrap(arrow.message.text, min(abs(end - start), LANE - 3 * PAD) - PAD, most=4)
        self._y += len(label) * 13
        self._lines[id(arrow)] = Line(
            arrow, start, end, self._y, label, self._y if arrow.is_prompt else None
        )
        self._y += PAD + (
            14 if arrow.message.arrives is None or (arrow.warning and arrow.is_prompt) else 0
        )

    def _notes(self, row: Row) -> list[Box]:
        boxes, free = [], dict.fromkeys(self.lanes, self._y)
        for belief in (each for each in row.news if each.daemon in self.lanes):
            boxes.append(self._note(belief, free[belief.daemon]))
            free[belief.daemon] += boxes[-1].height + PAD // 2
        self._y = max(free.values())
        return boxes

    def _note(self, belief: Belief, y: int) -> Box:
        text = sequence.gist(belief).replace(", with the ", ", ")
        style, truth = tone(text), ""
        if len(self._subjects[belief.daemon]) > 1 or sequence.role(belief.daemon) == SCHEDD:
            text = f"{belief.subject}: {text}"
        if sequence.misleads(belief):
            text, style, truth = f"believes {text}", f"{style} wrong", _truth(belief)
        lines = _wrap(text, self._lane - 5 * PAD, most=4)
        return Box(self.lanes[belief.daemon].x, y, lines, style, truth)

    def _thickness(self, daemon: str) -> int:
        return max(3, min(19, 36 // max(len(self._subjects[daemon]), 1)))

    def _edge(self, daemon: str) -> int:
        return len(self._subjects[daemon]) * self._thickness(daemon) // 2

    def _bands(self, rows: Sequence[Row]) -> list[Band]:
        bands = []
        for row, top, bottom in zip(
            rows, self._turns, [*self._turns[1:], self.bottom], strict=False
        ):
            for (daemon, subject), belief in row.views.items():
                if daemon in self.lanes:
                    width, place = self._thickness(daemon), self._subjects[daemon].index(subject)
                    x = self.lanes[daemon].x - self._edge(daemon) + place * width
                    looks = tone(sequence.gist(belief)), belief.stale, sequence.misleads(belief)
                    bands.append(Band(x, top, width - 1, bottom - top, *looks))
        return bands


def _by_number(name: str) -> list[str]:
    return [part.zfill(9) for part in re.split(r"(\d+)", name)]


def _truth(belief: Belief) -> str:
    if sequence.role(belief.daemon) == SCHEDD:
        return "but its claim id is dead"
    believed, actual = map(sequence.state_in, (belief.believed, belief.actual))
    return "but that has changed" if believed == actual else f"but it is {actual}"


def _width(text: str) -> float:
    """In pixels, about, at the size of a label."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in " .,:/()fijlrtI":
        return 3.4
    return 12 if letter > "\u2e7f" else 8.8 if letter.isupper() or letter in "mw" else 6.6


def _wrap(text: str, room: float, most: int) -> list[str]:
    """At a comma, if that takes no more lines."""
    text = one_line(text) or " "
    letters = max(int(room * len(text) / _width(text)), 4)
    lines = textwrap.wrap(text, letters, max_lines=most, placeholder=" …", break_on_hyphens=False)
    clauses = re.split("(?<=,) ", text)
    if len(clauses) == len(lines) and all(len(clause) <= letters for clause in clauses):
        return clauses
    return lines or [""]
