"""The parts that every log line has: a timestamp, decorations, and a message."""

import calendar
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_DATE = rb"\d{1,2}/\d{1,2}(?:/\d\d(?:\d\d)?)?|\d{4}[-/]\d\d[-/]\d\d"
PREFIX = re.compile(
    rb"[>\s]*\(?(?P<stamp>(?:(?P<date>"
    + _DATE
    + rb")[ T]+(?P<minute>\d{1,2}:\d\d):(?P<second>\d\d)"
    rb"|(?P<epoch>\d{9,10}))(?P<fraction>\.\d+)?)(?:Z|[+-]\d\d:?\d\d)?\)?"
    rb"\s+(?:\((?:[a-z]+:[^()\s]*|D_[^()\s]*)\)\s+)*"
)
"""All that comes before the message: a mail's quote marks, the time, pid, category and so on."""

ADDRESS = rb"<[^<>\s]+>"

_SECRET = re.compile(r"(#\d+#\d+#)(?!\.\.\.)(?:\[[^\]]*\]?)?[^\s)]*")
_LONGEST_QUOTE = 500
_YEAR = 365 * 86400
_SOME_YEAR = 2001
_MOST_SHAPES = 20_000
_LONGEST_SHAPE = 1000


def as_text(raw: bytes) -> str:
    """The only way from a log to the output. A claim id keeps just its public part."""
    text = raw.decode(errors="replace")
    return (_SECRET.sub(r"\1...", text) if "#" in text else text).strip()[:_LONGEST_QUOTE]


class Line(NamedTuple):
    file: str
    number: int
    raw: bytes

    @property
    def text(self) -> str:
        return as_text(self.raw)


def stamp_of(line: bytes) -> str:
    """The timestamp as the log has it."""
    return _prefix(line)["stamp"].decode()


def _prefix(line: bytes) -> re.Match[bytes]:
    prefix = PREFIX.match(line)
    assert prefix, "only lines with a timestamp are kept"
    return prefix


def daemon_at(address: bytes) -> bytes:
    """What tells one daemon from another in an address: host, port and shared-port socket."""
    socket = re.search(rb"[?&]sock=[^&>]*", address)
    return re.split(rb"[?>]", address)[0] + (socket[0][1:] if socket else b"")


def has_year(line: bytes) -> bool:
    date = _prefix(line)["date"]
    return not date or date.count(b"/") != 1


class Clock:
    """Turns timestamps into seconds of local time.

    A date without a year is taken to be the one nearest to the latest time so far.
    """

    def __init__(self, near: float = 0) -> None:
        self.latest = near or _midnight(_SOME_YEAR, 7, 1)

    def __call__(self, line: bytes) -> float:
        _, date, minute, second, epoch, fraction = _prefix(line).groups()
        if epoch:
            seconds = calendar.timegm(time.localtime(int(epoch)))
        else:
            seconds = (_dated(date, minute) or self._nearest(date, minute)) + int(second)
        if not 0 <= self.latest - seconds < _YEAR:
            self.latest = seconds
        return seconds + float(fraction) if fraction else seconds

    def _nearest(self, date: bytes, minute: bytes) -> int:
        year = time.gmtime(self.latest).tm_year
        times = (_dated(b"%s/%d" % (date, each), minute) for each in (year - 1, year, year + 1))
        return min(times, key=lambda seconds: abs(seconds - self.latest))


@lru_cache(maxsize=1000)
def _dated(date: bytes, minute: bytes) -> int:
    """0 if the date has no year."""
    parts = [int(part) for part in date.replace(b"-", b"/").split(b"/")]
    if len(parts) == 2:
        return 0
    year, month, day = parts if parts[0] > 99 else (parts[2], *parts[:2])
    midnight = _midnight(year + 2000 if year < 100 else year, month, day)
    return midnight + int(minute[:-3]) * 3600 + int(minute[-2:]) * 60


@lru_cache(maxsize=1000)
def _midnight(year: int, month: int, day: int) -> int:
    first = (min(max(year, 1971), 9000), min(max(month, 1), 12), 1, 0, 0, 0)
    return calendar.timegm(first) + (day - 1) * 86400


DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


class Meanings(dict[bytes, T | None]):
    """What lines mean, by their shape: the line with every digit made 0.

    A log has few shapes, so each is parsed once and a line costs one look-up.
    """

    def __init__(self, parse: Callable[[bytes, int], T | None]) -> None:
        """`parse` is given a shape, and where its message starts."""
        self.parse = parse

    def __missing__(self, shape: bytes) -> T | None:
        prefix = PREFIX.match(shape)
        meaning = self.parse(shape, prefix.end()) if prefix else None
        if len(self) >= _MOST_SHAPES:
            self.clear()
        if len(shape) <= _LONGEST_SHAPE:
            self[shape] = meaning
        return meaning
