"""The parts that every log line has: a timestamp, decorations, and a message."""

import calendar
import re
import time
from collections.abc import Callable
from enum import StrEnum
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct

T = TypeVar("T")

_MONTHS = b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_DATE = rb"\d{1,2}/\d{1,2}(?:/\d\d(?:\d\d)?)?|\d{4}[-/]\d\d[-/]\d\d|(?:%s) +\d{1,2}" % (
    b"|".join(_MONTHS)
)
_EITHER_ORDER = re.compile(rb"\d\d?/")
_ZONE = rb"(?:Z|[+-]\d\d:?\d\d)?"
_PRIORITY = rb"(?:<\d{1,3}>(?:\d )?)?"
_CONDOR = rb"[\w./-]*condor[\w.-]*"
_SENDER = (
    rb"[\w.-]+ (?:[\w./-]+\[\d+\]:|" + _CONDOR + rb":|"
    rb"(?:" + _CONDOR + rb"|\w+Log|-) (?:\d+|-) \S+ (?:-|(?:\[[^\]]*\])+))"  # RFC 5424
)  # fmt: skip
_SYSLOG_TIME = _PRIORITY + rb"(?:" + _DATE + rb")[ T]\d\d:\d\d:\d\d(?:\.\d+)?" + _ZONE + b" "
SYSLOG = _SYSLOG_TIME + _SENDER
"""What syslog puts before a line: its own time, the host and the program."""
SYSLOG_HOST = re.compile(_SYSLOG_TIME + rb"(?=" + _SENDER + rb")(\S+)")
PREFIX = re.compile(
    rb"(?:\xef\xbb\xbf)?[>\s]*(?:" + SYSLOG + rb" +(?:\xef\xbb\xbf)?)?" + _PRIORITY +
    rb"\(?(?P<stamp>(?:(?P<date>" + _DATE + rb")[ T]+(?P<hour>\d{1,2}):(?P<rest>\d\d:\d\d)"
    rb"|(?P<epoch>\d{9,10})(?!\s+-\s))"  # Not an event's count of bytes.
    rb"(?P<fraction>\.\d+)?)" + _ZONE + rb"\)?\s+(?:" + _SENDER + rb" +)?"
    rb"(?:\((?:[a-z]+:[^()\s]*|D_[^()\s]*)\)\s+)*"
)  # fmt: skip
"""All that comes before the message: a mail's quote marks, the time, pid, category and so on."""

ADDRESS = rb"<[^<>\s]+>"
SKEW = 60
"""Seconds by which two machines' clocks may differ."""
HOUR, DAY = 3600, 86400

_SECRET = re.compile(
    r"((?:(?:#|%23)\d+){2}(?:#|%23))(?!\.\.\.(?![\w\[]))(?:\[[^\]]*\]? ?)?[^\s)]*"
    r"|(>#)\d+(?![\d#])"  # Before there was a count.
    r'|(#)?\[(?:\w+=\\?"[^"]*"; ?)+\]?\w*'  # A security session and its key.
    r"|(?:(#)|(?<=;\]))[0-9a-fA-F]{16,}|(?<![\w/=:.-])[0-9a-fA-F]{24,}"  # A key, wrapped.
)
_HEX_TO_ZERO = bytes.maketrans(b"123456789abcdefABCDEF", b"0" * 21)
_KEY = b"0" * 24
_LONGEST_QUOTE = 500
_YEAR = 365 * 86400
_SOME_YEAR, _LEAP_YEAR = 2001, 2004
_CHANGE_MONTHS = 3, 4, 9, 10, 11
_MOST_SHAPES = 20_000
_LONGEST_SHAPE = 1000
_SECONDS = {f"{seconds // 60:02}:{seconds % 60:02}": seconds for seconds in range(3600)}


def as_text(raw: bytes) -> str:
    """The only way from a log to the output. A claim id keeps just its public part."""
    text = raw.decode("utf-8", "backslashreplace")
    if "#" in text or "%" in text or ";" in text or raw.translate(_HEX_TO_ZERO).partition(_KEY)[1]:
        text = _SECRET.sub(r"\1\2\3\4...", text)
    return text.strip()[:_LONGEST_QUOTE]


class Line(Struct, frozen=True, gc=False):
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


def host_at(address: bytes) -> str | None:
    """The machine's name if the address has it, else its number."""
    found = re.search(rb"[?&;]alias=([^&>\s]+)", address) or re.search(rb"<([^?>]+):\d", address)
    return as_text(found[1]) if found else None


def is_number(host: str) -> bool:
    return host.replace(".", "").isdigit() or host.startswith("[")


@lru_cache(maxsize=10_000)
def is_same_host(one: str | None, other: str | None) -> bool:
    """False only if they surely differ. A name may lack its domain."""
    if not one or not other or is_number(one) != is_number(other):
        return True
    one, other = f"{one}.".lower(), f"{other}.".lower()
    return one.startswith(other) or other.startswith(one)


def has_year(line: bytes) -> bool:
    date = _prefix(line)["date"]
    return not date or len(_numbers(date)) == 3


def may_have_another_order(line: bytes) -> bool:
    return bool(_EITHER_ORDER.match(_prefix(line)["date"] or b""))


def elapsed(since: float, until: float) -> float:
    """To the millisecond, and 0 if a clock was put back at an odd time."""
    if (seconds := until - since) < 0:
        return round(seconds + HOUR, 3) if -HOUR < seconds < -SKEW and may_repeat(until) else 0
    return seconds if type(seconds) is int else round(seconds, 3)


def may_change_clocks(seconds: float) -> bool:
    """Whether summer time may begin or end on this day. Without a year it may be any weekday."""
    when = time.gmtime(seconds)
    return when.tm_mon in _CHANGE_MONTHS and (when.tm_wday == 6 or when.tm_year <= _LEAP_YEAR)


def may_repeat(seconds: float) -> bool:
    """Whether this may be in the hour that comes twice when summer time ends."""
    return seconds % DAY < 4 * HOUR and may_change_clocks(seconds)


@lru_cache(maxsize=16)
def written(seconds: float, style: str = "%Y-%m-%d %H:%M:%S") -> str:
    """What a `Clock` gave, as text."""
    return time.strftime(style, time.gmtime(seconds))


def local(epoch: float) -> int:
    """Epoch seconds as a `Clock` counts them."""
    return int(epoch) + time.localtime(epoch).tm_gmtoff


class Order(StrEnum):
    """Of the numbers in a date such as 04/05/06."""

    MONTH_FIRST = "the month before the day"
    DAY_FIRST = "the day before the month"
    YEAR_FIRST = "the year before the month"


class Clock:
    """Turns timestamps into seconds of local time.

    A date without a year is taken to be the one nearest to the latest time so far.
    """

    def __init__(self, near: float = 0, order: Order | None = None, in_turn: bool = False) -> None:
        """`in_turn` if it is given a file's lines in order, so that each date follows the last."""
        self.order = order
        """None until a number over 12 shows it. Until then the month is taken to be first."""
        self.leap_day = 0
        """The time of a 29 February that was read without a year, in a year that has one."""
        self._date: tuple[int, ...] = ()
        self._in_turn = in_turn
        self.latest = near or _midnight(_SOME_YEAR, 7, 1)
        self._hours: dict[str, int] = {}
        """By a timestamp up to its minutes, so that few lines need the regular expression."""
        self._layout = (0, 0, 0)
        self._stamp = self._hour = self._rest = slice(0)
        self._fraction: slice | None = None

    def __call__(self, line: bytes) -> float:
        return self.read(line)[0]

    def read(self, line: bytes) -> tuple[float, str]:
        """The seconds, and the timestamp as the log has it."""
        try:
            stamp = line[self._stamp].decode()
            seconds = self._hours[stamp[self._hour]] + _SECONDS[stamp[self._rest]]
            return seconds + float(stamp[self._fraction]) if self._fraction else seconds, stamp
        except (KeyError, ValueError):
            return self._parse(line), stamp_of(line)

    def _parse(self, line: bytes) -> float:
        prefix = _prefix(line)
        _, date, hour, rest, epoch, fraction = prefix.groups()
        if epoch:
            seconds = local(int(epoch))
        else:
            begins = self._day(date) + int(hour) * 3600
            seconds = begins + int(rest[:2]) * 60 + int(rest[3:])
            self._remember(prefix, begins)
        if not 0 <= self.latest - seconds < _YEAR:
            self.latest = seconds
        return seconds + float(fraction) if fraction else seconds

    def _remember(self, prefix: re.Match[bytes], hour_begins: int) -> None:
        begins, ends = prefix.span("stamp")
        layout, hours = (begins, cut := prefix.start("rest") - begins, ends), self._hours
        is_new = layout != self._layout or len(hours) > _MOST_SHAPES
        if is_new or abs(hour_begins - next(iter(hours.values()))) > _YEAR / 4:
            hours.clear()
            self._layout, self._stamp = layout, slice(begins, ends)
            self._hour, self._rest = slice(cut), slice(cut, cut + 5)
            self._fraction = slice(cut + 5, None) if prefix["fraction"] else None
        hours[prefix["stamp"].decode()[:cut]] = hour_begins

    def _day(self, date: bytes) -> int:
        parts = _numbers(date)
        if _EITHER_ORDER.match(date):
            one, other, *rest = parts
            if self._in_turn and _goes_on_with_the_year_first(self._date, parts):
                self.order = Order.YEAR_FIRST
            elif min(one, other) <= 12 < max(one, other) <= 31:
                shown = Order.DAY_FIRST if one > 12 else Order.MONTH_FIRST
                self.order = shown if self.order in (None, Order.MONTH_FIRST) else self.order
            self._date = parts
            if self.order is Order.YEAR_FIRST and rest:
                parts = other, *rest, one
            elif self.order is Order.DAY_FIRST and other <= 12:
                parts = other, one, *rest
        if len(parts) == 3:
            year, month, day = parts if parts[0] > 99 else (parts[2], *parts[:2])
            return _midnight(year + 2000 if year < 100 else year, month, day)
        if parts == (2, 29):
            self.leap_day = _midnight(_LEAP_YEAR, *parts)
        year = time.gmtime(self.latest).tm_year
        days = (_midnight(each, *parts) for each in (year - 1, year, year + 1))
        return min(days, key=lambda seconds: abs(seconds - self.latest))


def _goes_on_with_the_year_first(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    """Whether two dates that would else be years apart are then within a month."""
    if not (len(before) == len(after) == 3 and before[2] != after[2] and before[0] > 12):
        return False
    one, other = (_midnight(2000 + year, month, day) for year, month, day in (before, after))
    return max(before[2], after[2]) <= 31 and abs(other - one) <= 31 * DAY


@lru_cache(maxsize=1000)
def _numbers(date: bytes) -> tuple[int, ...]:
    month = [_MONTHS.index(date[:3]) + 1] if date[:3] in _MONTHS else []
    return (*month, *map(int, re.findall(rb"\d+", date)))


@lru_cache(maxsize=1000)
def _midnight(year: int, month: int, day: int) -> int:
    first = (min(max(year, 1971), 9000), min(max(month, 1), 12), 1, 0, 0, 0)
    return calendar.timegm(first) + (day - 1) * DAY


_CHANGE = re.compile(
    rb"(?i)changing\s+(state|activity).*->(?<!benchmarking ->)(?! benchmarking)"
    rb"|job [0.]+ (is being evicted|going into hold)|shadow pid 0+ for job"
    rb"|(local starter pid 0+|scheduler universe job \S+ pid 0+) died"
)
_CONTINUATION = re.compile(
    rb"[>\s]*($|[\w.]+ = |(NAME|REQUIREMENTS|UNIVERSE|SET|DEFAULT|EVAL[A-Z]+|COPY|RENAME|DELETE) "
    rb"|(Slot|Job) \S+ has the following|\(*(MY|TARGET)\.\w"
    rb"|Step +Matched|[- ]+$|\[0+\] +(never|always|0+) )"
)
"""Of a message of several lines: an ad, a transform, or why a slot does not match."""
DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


class Meanings(dict[bytes, T | None]):
    """What lines mean, by their shape: the line with every digit made 0.

    A log has few shapes, so each is parsed once and a line costs one look-up.
    """

    def __init__(self, parse: Callable[[bytes, int], T | None]) -> None:
        """`parse` is given a shape, and where its message starts."""
        self.parse = parse
        self.unread: set[bytes] = set()
        """Shapes with no timestamp, or with an end or change of state where no message starts."""

    def __missing__(self, shape: bytes) -> T | None:
        prefix = PREFIX.match(shape)
        meaning = self.parse(shape, prefix.end()) if prefix else None
        if meaning is None and (
            _CHANGE.search(shape) if prefix else not _CONTINUATION.match(shape)
        ):
            self.unread.add(shape)
        if len(self) >= _MOST_SHAPES:
            self.clear()
        if len(shape) <= _LONGEST_SHAPE:
            self[shape] = meaning
        return meaning

    def forget_unread(self) -> None:
        """So that the next chunk costs nothing more unless it has such lines too."""
        while self.unread:
            self.pop(self.unread.pop(), None)
