"""Divides a file into the logs that it holds, since `cat` may have joined several."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from protocol_model.inputs.logs import start_log
from protocol_model.inputs.logs.event_log import HEADER
from protocol_model.inputs.logs.lines import (
    ADDRESS,
    DIGITS_TO_ZERO,
    HOUR,
    SKEW,
    SYSLOG,
    SYSLOG_HOST,
    Clock,
    Meanings,
    Order,
    as_text,
    host_at,
    is_same_host,
    may_repeat,
)


class Kind(StrEnum):
    START = "StartLog"
    NEGOTIATOR = "NegotiatorLog"
    SCHED = "SchedLog"
    SHADOW = "ShadowLog"
    STARTER = "StarterLog"
    EVENTS = "event log"
    EVENT_ADS = "event log in XML or JSON"
    JOB_ADS = "job ads"
    OTHER_DAEMON = "another daemon's log"
    UNKNOWN = "unknown"


@dataclass
class Part:
    begins: int
    ends: int = 0
    """Offsets in the file."""
    kind: Kind = Kind.UNKNOWN
    first: bytes = b""
    last: bytes = b""
    """Text that starts with its first and its last time."""
    host: str | None = None
    order: Order | None = None
    """None if no date in the file shows it."""
    leap_day: int = 0


_SCANNED_IN_FULL = 1 << 18
"""Past this, a window is taken to hold no joint if its last lines go on from those before it."""
_NONE = rb"(?!)"
_DAEMONS = {
    Kind.NEGOTIATOR: (
        rb"NEGOTIATOR", rb"Negotiator|Match",
        rb"-+ \w+ Negotiation Cycle|(?:Matched|Rejected) \d+\.\d+ |Negotiating with ",
    ),
    Kind.SCHED: (
        rb"SCHEDD", rb"Sched",
        rb"Negotiating for |Finished negotiating for|Match record \(|Shadow pid \d+ "
        rb"|TransferQueueManager |Sent ad to central manager|Started shadow for job"
        rb"|Request was NOT accepted for claim|scheduler universe job \("
        rb"|Starting add_shadow_birthdate|Local starter pid \d",
    ),
    Kind.SHADOW: (rb"SHADOW", rb"Shadow", rb"\(\d+\.\d+\) \(\d+\):"),
    Kind.STARTER: (
        rb"STARTER", rb"Starter",
        rb"(?:\(\d+\.\d+\) +)?(?:Starting a \w+ universe job|Got vacate code="
        rb"|Shutdown\w+ all jobs|All jobs have exited)",
    ),
    Kind.START: (rb"STARTD", rb"Startd?", _NONE),
    Kind.OTHER_DAEMON: (rb"\w+", rb"\w+", rb": \* condor_procd STARTING UP"),
}  # fmt: skip
"""A daemon's name in its banner and in its log's, and lines that only it writes."""
_SIGNS = {
    kind: re.compile(
        rb"\*\* \S+ \(CONDOR_%s\) STARTING UP|Now in new log file \S*(?:%s)Log|%s" % signs
    )
    for kind, signs in _DAEMONS.items()
}
_SIDE_LOG = re.compile(
    rb"Command=\w+, peer=|DOCKER is undefined|DockerAPI::|File Transfer \w+load|Peer stats from"
)
"""How the audit log, StarterLog.testing and XferStatsLog begin. Other logs may have such lines."""
_EVENT = re.compile(rb"(?:\xef\xbb\xbf)?[>\s]*(?:" + SYSLOG + rb" )?" + HEADER)
_EVENT_TIME = re.compile(rb'"EventTime"(?:: ?"|><s>)(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)')
_OPENS_AD = re.compile(rb"(?:\xef\xbb\xbf)?(?:<c>|\{|\[\s*$)")
_ATTRIBUTE = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\w.]+ *= ")
_JOB_AD = re.compile(rb'(?i)(?:\xef\xbb\xbf)?(?:[\[{].*?|\s*)"?JobStatus"?\s*[=:] ?(\d)')
_SOCKET = re.compile(rb"DaemonCore: [Cc]ommand [Ss]ocket at (" + ADDRESS + rb")")
_LINES = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_GLUED = re.compile(rb"(?<=[^\s(>'\"=])\d\d/\d\d/\d\d \d\d:\d\d:\d\d ")


def _daemon_of(shape: bytes, start: int) -> Kind:
    if start_log.is_start_log(shape, start):
        return Kind.START
    return next((kind for kind, sign in _SIGNS.items() if sign.match(shape, start)), Kind.UNKNOWN)


_DAEMON_OF = Meanings(_daemon_of)


def parts_of(
    windows: Callable[[], Iterable[bytes]], leap_day: int = 0, order: Order = Order.MONTH_FIRST
) -> list[Part]:
    """Each window is some 64 KB of whole lines. A date may show that it must begin again."""
    clock = Clock(leap_day, None if order is Order.MONTH_FIRST else order, in_turn=True)
    divider, offset = _Divider(clock), 0
    for window in windows():
        if offset < _SCANNED_IN_FULL or not divider.skips(window):
            for place, line, is_glued in _lines(window):
                divider.read(line, offset + place, is_glued)
        offset += len(window)
        _DAEMON_OF.forget_unread()
        if clock.order not in (None, order) or clock.leap_day > leap_day:
            return parts_of(windows, clock.leap_day or leap_day, clock.order or order)
    divider.parts[-1].ends = offset
    for part in divider.parts:  # DEBUG_TIME_FORMAT has no say over an event log.
        part.order = Order.MONTH_FIRST if part.kind is Kind.EVENTS else clock.order
        part.leap_day = leap_day
        if part.kind is Kind.UNKNOWN and _SIDE_LOG.search(part.first):
            part.kind = Kind.OTHER_DAEMON
    return [part for part in divider.parts if part.ends > part.begins] or [Part(0)]


def _lines(window: bytes) -> Iterator[tuple[int, bytes, bool]]:
    """A file that lacks its last newline leaves two logs' lines glued together."""
    for found in _LINES.finditer(window):
        line = found[0]
        if line.count(b"/") >= 4 and (glued := _GLUED.search(line, 20)):
            yield found.start(), line[: glued.start()], False
            yield found.start() + glued.start(), line[glued.start() :], True
        else:
            yield found.start(), line, False


def _read(line: bytes) -> tuple[Kind, bytes]:
    """Whose line it is, if it shows that, and its time, if it has one."""
    if _ATTRIBUTE.match(line):
        return Kind.JOB_ADS if _JOB_AD.match(line) else Kind.UNKNOWN, b""
    if found := _EVENT.match(line):
        return Kind.EVENTS, found[1]
    if daemon := _DAEMON_OF[line.translate(DIGITS_TO_ZERO)]:
        return daemon, line
    if found := _EVENT_TIME.search(line):
        return Kind.EVENT_ADS, found[1] + b" "
    return Kind.JOB_ADS if _JOB_AD.match(line) else Kind.UNKNOWN, b""


class _Joint(NamedTuple):
    """Where one log may end and the next begin, with the times on either side."""

    offset: int
    before: bytes
    after: bytes
    silence: float


def _format(kind: Kind) -> Kind:
    return kind if kind in (Kind.EVENTS, Kind.EVENT_ADS, Kind.JOB_ADS) else Kind.UNKNOWN


class _Divider:
    def __init__(self, clock: Clock) -> None:
        self.parts = [Part(0)]
        self.clock = clock
        self.began = self.now = 0.0
        self.ad_begins: int | None = None
        self.in_event = False
        self.quietest: _Joint | None = None
        """Since a line last showed which daemon's log this is."""
        self.banner: _Joint | None = None

    def skips(self, window: bytes) -> bool:
        part, last, ends = self.parts[-1], b"", len(window)
        if part.kind is Kind.START and b"(CONDOR_STARTD) STARTING UP" in window:
            return False
        kind = Kind.UNKNOWN
        if part.kind is Kind.JOB_ADS and _ATTRIBUTE.match(window, window.rfind(b"\n", 0, -1) + 1):
            kind = Kind.JOB_ADS
        while ends and kind is Kind.UNKNOWN:
            begins = window.rfind(b"\n", 0, ends - 1) + 1
            kind, stamped = _read(window[begins:ends])
            last, ends = last or stamped, begins
        if kind not in (part.kind, Kind.UNKNOWN) or SYSLOG_HOST.match(last):
            return False
        if last:
            if not part.first or (now := self.clock(last)) < self.now - 2:
                return False
            part.last, self.now = last, now
        self.quietest = self.ad_begins = self.banner = None
        self.in_event = part.kind is Kind.EVENTS
        return True

    def read(self, line: bytes, offset: int, is_glued: bool) -> None:
        kind, stamped = _read(line)
        if self.in_event and line.startswith(b"\t") and kind is not Kind.EVENTS:
            return  # A reason may quote a line of another log.
        if kind is Kind.UNKNOWN and self.parts[-1].kind is Kind.EVENTS and SYSLOG_HOST.match(line):
            return
        if _OPENS_AD.match(line) or (self.ad_begins is None and _ATTRIBUTE.match(line)):
            self.ad_begins = offset
        if kind in (Kind.EVENT_ADS, Kind.JOB_ADS):
            if stamped or self._is_no_quotation(line):
                self._take(kind, stamped, offset if self.ad_begins is None else self.ad_begins)
        elif stamped or line.strip()[:3] in (b"", b"...", b"***"):
            self.ad_begins, self.in_event = None, kind is Kind.EVENTS
            if stamped:
                self._take(kind, stamped, offset, is_glued)

    def _is_no_quotation(self, status: bytes) -> bool:
        """Events quote a job's ad. So do daemons, but hardly that of a job that has ended."""
        part = self.parts[-1]
        if self.in_event or part.kind is Kind.EVENT_ADS:
            return False
        return not part.first or status.rstrip(b",\r\n ").endswith((b"3", b"4"))

    def _take(self, kind: Kind, stamped: bytes, offset: int, is_glued: bool = False) -> None:
        part = self.parts[-1]
        now = self.clock(stamped) if stamped else self.now
        here = _Joint(offset, part.last, stamped, abs(now - self.now))
        host = _host_in(stamped, part.kind)
        if not self.quietest or here.silence > self.quietest.silence:
            self.quietest = here
        joint = None
        if part.first or part.kind is not Kind.UNKNOWN:
            if is_glued or _format(kind) is not _format(part.kind) or self._goes_back(now, stamped):
                joint = here
            elif host and part.host and not is_same_host(host, part.host):
                joint = here if SYSLOG_HOST.match(stamped) else self.banner
                kind = kind if joint is here else part.kind
            elif Kind.UNKNOWN is not kind is not part.kind is not Kind.UNKNOWN:
                joint = self.quietest if self.quietest.silence else here
        if joint:
            part.ends, part.last = joint.offset, joint.before
            self.parts.append(part := Part(joint.offset))
            self.quietest = self.banner = None
        if stamped and not part.first:
            part.first = joint.after if joint else stamped
            self.began, self.quietest = self.clock(part.first), None
        part.last, part.host, self.now = stamped or part.last, part.host or host, now
        if kind is not Kind.UNKNOWN:
            part.kind, self.quietest = kind, None
        if kind is Kind.START and b"STARTING UP" in stamped and not joint:
            self.banner = here

    def _goes_back(self, now: float, stamped: bytes) -> bool:
        """By more than a clock is put back, or than processes that share a log fall out of turn."""
        back = self.now - now
        if back <= 0 or (back <= 2 and self.parts[-1].kind is not Kind.START):
            return False
        if now < self.began or (self.parts[-1].kind is Kind.START and b"*****" in stamped):
            return True
        if back <= HOUR and may_repeat(now):
            return False
        return back > min(SKEW, max(2, (self.now - self.began) / 2))


def _host_in(line: bytes, kind: Kind) -> str | None:
    if sender := SYSLOG_HOST.match(line):
        return as_text(sender[1])
    socket = _SOCKET.search(line) if kind is Kind.START else None
    return host_at(socket[1]) if socket else None
