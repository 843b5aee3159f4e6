"""A job's event log or the global one, in the classic format.

HTCondor's own reader takes several times as long, needs a plain file, and gives no line numbers.
The tests hold this one to it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from protocol_model.inputs.logs.lines import SYSLOG, as_text, daemon_at
from protocol_model.inputs.logs.reports import Event, Report

if TYPE_CHECKING:
    from protocol_model.inputs.logs.files import Log

EVENTS = {
    0: Event.SUBMITTED,
    1: Event.EXECUTES,
    2: Event.EXCEPTION,
    4: Event.EVICTED,
    5: Event.TERMINATED,
    7: Event.EXCEPTION,
    9: Event.REMOVED,
    10: Event.SUSPENDED,
    11: Event.CONTINUES,
    12: Event.HELD,
    13: Event.RELEASED,
    14: Event.NODE_EXECUTES,
    21: Event.TROUBLE,
    22: Event.DISCONNECTED,
    23: Event.RECONNECTED,
    24: Event.LOST,
    28: Event.ASSIGNED,
    40: Event.SAVES,
}
_BY_TEXT = {b"%03d" % number: event for number, event in EVENTS.items()}
_DAY = rb"(?:\d\d/\d\d(?:/\d\d(?:\d\d)?)?|\d{4}-\d\d-\d\d)"
STAMP = _DAY + rb"[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
HEADER = rb"\d{3} \(-?\d+\.-?\d+\.-?\d+\) (" + STAMP + rb" )"
_WANTED = re.compile(
    rb"\n((0(?:0[0124579]|1[0-4]|2[1-48]|40(?=.*Finished transferring output)))"
    rb" \(0*(-?\d+)\.0*(-?\d+)\.-?\d+\) "
    rb"((?=" + STAMP + rb" ).*))(?:\n\s*+(?:SlotName|DAG Node): (\S+))?"
)  # fmt: skip
_ODD = re.compile(
    rb"\n(?![ \t]++[^.\d]|[ \t]++\d++(?:\.\d+)?+  |\.\.\.\n(?![ \t])|"
    + HEADER
    + rb"|\w+ = |\s*$|\n)"
)
"""The line after this is no part of a well-formed event, or the next has lost its header."""
_DECORATION = re.compile(
    rb"(?m)^(?:\xef\xbb\xbf|(?:> ?)+|\.\.\.(?=\d{3} \()|"
    + SYSLOG
    + rb" |[ \t]+(?=\d{3} \(|\.\.\.\s*$))"
)
_GLUED = re.compile(rb"(?<=[^\n])" + HEADER + rb".*")
"""An event that begins on the last line of one that was cut short."""
_BEHEADED = re.compile(
    rb"(?:\n[ \t].*)*?\n([ \t].*(?:CPU times|checkpointed|requeued|Reason: |Subcode).*)"
)
"""The rest of an eviction or a hold, with which `tail` may begin."""
_LONGEST_EVENT, _FIRST_LINES = 20_000, 120
_EVICTED = Event.EVICTED  # An enum is slow to look into.
_CODE = re.compile(rb"Code\s+(\d{1,9})\s+Subcode")
_REASON = re.compile(rb"Reason: (.*)")
_SUBMITTER = re.compile(rb'\n(?:AccountingGroup|User|Owner) = "(.*)"')
_GLOBAL_ID = re.compile(rb'\nGlobalJobId = "(.*)"')
_REQUEUED = re.compile(rb"was requeued")
_SUCCEEDED = re.compile(rb"\(return value 0\)")
_CHECKPOINTED = re.compile(rb"\s*\(1\) Job was checkpointed")
_FAILED = re.compile(rb"\s*\(\d\) (?:Abnormal|Normal termination \(return value (?!0))")
_FIRST_LINE = re.compile(rb"\s*(.*)")
_REQUEUE_REASON = re.compile(
    rb"termination \(.*+(?:\s+\(\d\) .*ore ?file.*)?+\s+(?!\s|Partitionable)(.*)"
)


def classic(log: "Log") -> Iterator[Report]:
    submitted, executes, terminated = Event.SUBMITTED, Event.EXECUTES, Event.TERMINATED
    saves, has_nodes = Event.SAVES, False
    for first, text in log.chunks(b"..."):
        chunk = _tidied(log, first, b"\n" + text)
        number, counted = first - 1, 0
        if not log.line_count and (rest := _BEHEADED.match(chunk)):
            log.unread.add(number + chunk.count(b"\n", 0, rest.end()), rest[1], hides=True)
        is_suspect = chunk.count(b".000) ") != chunk.count(b"\n...\n")  # Headers and ends.
        for glued in _GLUED.finditer(chunk) if is_suspect else ():
            log.unread.add(number + chunk.count(b"\n", 0, glued.end()), glued[0], hides=True)
        for found in _WANTED.finditer(chunk):
            line, kind, cluster, proc, stamped, name = found.groups()
            event, job, ends = _BY_TEXT[kind], (cluster + b"." + proc).decode(), found.end(1)
            number += chunk.count(b"\n", counted, ends)
            report, counted = Report(event, job, number, line, stamped), ends
            if event is executes:
                address = stamped.partition(b"host: ")[2]
                report.place = name + b" " + address if name else address
            elif event is submitted:
                report.place = schedd_at(stamped.partition(b"<")[2])
                if name:
                    report.reason, has_nodes = name, True
            elif event is terminated:
                report.code = has_nodes and bool(_FAILED.match(chunk, ends))
            elif event is not saves:
                last = chunk.find(b"\n...", ends, ends + _LONGEST_EVENT)
                if not _add_body(
                    report, chunk[ends : last if last >= 0 else ends + _LONGEST_EVENT]
                ):
                    continue
            yield report


@lru_cache(maxsize=1000)
def schedd_at(address: bytes) -> bytes:
    return daemon_at(address.strip(b"< "))


def _add_body(report: Report, body: bytes) -> bool:
    """False if the event tells nothing after all."""
    if report.event is _EVICTED:
        code = _CODE.search(report.line) or _CODE.search(report.line + body[:20])  # Wrapped.
        reason = _REASON.search(body)
        if _REQUEUED.search(body, 0, _FIRST_LINES):
            code, reason = None, _REQUEUE_REASON.search(body)
            report.event = Event.REPEATED if _SUCCEEDED.search(body) else Event.REQUEUED
        elif _CHECKPOINTED.match(body):
            report.event = Event.CHECKPOINTED
    elif report.event is Event.ASSIGNED:
        user, global_id = _SUBMITTER.search(body), _GLOBAL_ID.search(body)
        report.user = user[1] if user else b""
        report.global_id = as_text(global_id[1]) if global_id else ""
        return bool(user or global_id)
    elif report.event is Event.TROUBLE and b" Error from " not in report.line:
        return False
    else:
        code, reason = _CODE.search(body), _FIRST_LINE.match(body)
    report.code, report.reason = int(code[1]) if code else 0, reason[1] if reason else b""
    return True


def _tidied(log: "Log", first: int, chunk: bytes) -> bytes:
    """Without what a mail or syslog put before each line. What is still odd goes unread."""
    if not _ODD.search(chunk):
        return chunk
    chunk = re.sub(rb"(?m)[ \t]+$", b"", _DECORATION.sub(b"", chunk)).replace(b"#011", b"\t")
    chunk += b"" if chunk.endswith(b"\n") else b"\n"
    number, counted = first - 1, 0
    for found in _ODD.finditer(chunk):
        lost_header = chunk.startswith(b"...\n", found.end())
        begins = found.end() + 4 * lost_header
        number, counted = number + chunk.count(b"\n", counted, begins), begins
        log.unread.add(number, chunk[begins : chunk.find(b"\n", begins)], lost_header)
    return chunk
