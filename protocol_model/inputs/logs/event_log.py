"""A job's event log or the global one, in the classic format, XML or JSON.

HTCondor's own reader takes several times as long, needs a plain file, and gives no line numbers.
The tests hold this one to it.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from protocol_model.inputs.logs.lines import SYSLOG, daemon_at
from protocol_model.inputs.logs.reports import Event, Report

if TYPE_CHECKING:
    from protocol_model.inputs.logs.files import Log

_EVENTS = {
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
    21: Event.TROUBLE,
    22: Event.DISCONNECTED,
    23: Event.RECONNECTED,
    24: Event.LOST,
    28: Event.ASSIGNED,
}
_BY_TEXT = {b"%03d" % number: event for number, event in _EVENTS.items()}
_DAY = rb"(?:\d\d/\d\d(?:/\d\d(?:\d\d)?)?|\d{4}-\d\d-\d\d)"
_STAMP = _DAY + rb"[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
HEADER = rb"\d{3} \(-?\d+\.-?\d+\.-?\d+\) (" + _STAMP + rb" )"
_WANTED = re.compile(
    rb"\n((00[0124579]|01[0-3]|02[1-48]) \(0*(\d+)\.0*(\d+)\.\d+\) ((?=" + _STAMP + rb" ).*))"
    rb"(?:\n\s*SlotName: (\S+))?"
)  # fmt: skip
_ODD = re.compile(
    rb"\n(?![ \t]+[^ \t.\d]|[ \t]+\d+(?:\.\d+)?  |\.\.\.\n(?![ \t])|"
    + HEADER
    + rb"|\w+ = |\s*$|\n)"
)
"""The line after this is no part of a well-formed event, or the next has lost its header."""
_DECORATION = re.compile(
    rb"(?m)^(?:\xef\xbb\xbf|(?:> ?)+|\.\.\.(?=\d{3} \()|"
    + SYSLOG
    + rb" |[ \t]+(?=\d{3} \(|\.\.\.\s*$))"
)
_GLUED_EVICTION = re.compile(rb"\n[ \t].*004 \(.*Job was evicted.*")
"""On the last line of an event that was cut short."""
_LONGEST_EVENT = 20_000
_CODE = re.compile(rb"Code (\d{1,9}) Subcode")
_REASON = re.compile(rb"Reason: (.*)")
_SUBMITTER = re.compile(rb'\n(?:AccountingGroup|User|Owner) = "(.*)"')
_FIRST_LINE = re.compile(rb"\s*(.*)")
_REQUEUE_REASON = re.compile(rb"termination \(.*\s+(?:\(\d\) .*ore ?file.*\s+)?(.*)")


def classic(log: "Log") -> Iterator[Report]:
    for first, text in log.chunks(b"..."):
        chunk = _tidied(log, first, b"\n" + text)
        number, counted = first - 1, 0
        is_suspect = b"\n004 (" not in chunk and b"Job was evicted" in chunk
        for glued in _GLUED_EVICTION.finditer(chunk) if is_suspect else ():
            log.unread.add(number + chunk.count(b"\n", 0, glued.end()), glued[0], hides=True)
        for found in _WANTED.finditer(chunk):
            line, kind, cluster, proc, stamped, slot = found.groups()
            event, job, ends = _BY_TEXT[kind], (cluster + b"." + proc).decode(), found.end(1)
            number += chunk.count(b"\n", counted, ends)
            counted = ends
            if event is Event.EXECUTES:
                address = stamped.partition(b"host: ")[2]
                place = slot + b" " + address if slot else address
                yield Report(event, job, number, line, stamped, place)
            elif event is Event.SUBMITTED:
                yield Report(event, job, number, line, stamped, _schedd(stamped.partition(b"<")[2]))
            elif event is Event.TERMINATED:
                yield Report(event, job, number, line, stamped)
            else:
                last = chunk.find(b"\n...", ends, ends + _LONGEST_EVENT)
                body = chunk[ends : last if last >= 0 else ends + _LONGEST_EVENT]
                if report := _with_body(event, job, number, line, stamped, body):
                    yield report


@lru_cache(maxsize=1000)
def _schedd(address: bytes) -> bytes:
    return daemon_at(address.strip(b"< "))


def _with_body(
    event: Event, job: str, number: int, line: bytes, stamped: bytes, body: bytes
) -> Report | None:
    if event is Event.ASSIGNED:
        named = _SUBMITTER.search(body)
        return Report(event, job, number, line, stamped, user=named[1]) if named else None
    if event is Event.TROUBLE and b" Error from " not in line:
        return None
    if event is not Event.EVICTED:
        code, reason = _CODE.search(body), _FIRST_LINE.match(body)
    elif b"and was requeued" in body:
        event, code, reason = Event.REQUEUED, None, _REQUEUE_REASON.search(body)
    else:
        code, reason = _CODE.search(line), _REASON.search(body)
        event = Event.CHECKPOINTED if b"(1) Job was checkpointed" in body else event
    return Report(
        event,
        job,
        number,
        line,
        stamped,
        b"",
        int(code[1]) if code else 0,
        reason[1] if reason else b"",
    )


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


_REASONS = "Reason", "HoldReason", "Message", "ErrorMsg"
_ATTRIBUTES = (
    *_REASONS, "Cluster", "Proc", "EventTime", "ReasonCode", "HoldReasonCode", "SlotName",
    "ExecuteHost", "TerminatedAndRequeued", "Checkpointed", "CriticalError", "AccountingGroup",
    "User", "Owner", "MyType", "SubmitHost",
)  # fmt: skip
_XML_ATTRIBUTE = re.compile(rf' n="({"|".join(_ATTRIBUTES)})">\s*<(?:b v="(?=t)|[is]>)([^<]*)')
_TYPE = re.compile(rb'"EventTypeNumber"(?:: ?|>\s*<i>)(\d{1,4})')
_ENTITIES = ("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&apos;", "'"), ("&amp;", "&")
_TIME = re.compile(_STAMP + rb" ")
_RECORD = re.compile(rb"\n(?=<c>|\{)")
_BETWEEN_RECORDS = re.compile(rb"(?:\s|\.\.\.|[][,]|<[?!][^>]*>|</?classads>|\xef\xbb\xbf)*")


def structured(log: "Log") -> Iterator[Report]:
    for number, text in log.chunks(b"</c>", b"}"):
        number -= 1
        for record in _RECORD.split(b"\n" + text.replace(b"\xef\xbb\xbf", b"")):
            try:
                kinds = _TYPE.findall(record)
                ends = record.rfind(b"</c>") + 4 if record[:1] == b"<" else record.rfind(b"}") + 1
                if len(kinds) > 1 or not _BETWEEN_RECORDS.fullmatch(record, ends if kinds else 0):
                    raise ValueError
                event = _EVENTS.get(int(kinds[0])) if kinds else None
                if event and (report := _from_ad(event, _ad(record[:ends]), number)):
                    yield report
            except (ValueError, KeyError, TypeError, OverflowError):
                for place, line in enumerate(record.split(b"\n")):
                    log.unread.add(number + place, line, hides=True)
            number += record.count(b"\n") + 1


def _ad(record: bytes) -> Mapping[str, Any]:
    text = record.decode("utf-8", "backslashreplace")
    if text[0] == "<":
        return dict(_XML_ATTRIBUTE.findall(text))
    ad: dict[str, Any] = orjson.loads(text)
    return ad


def _from_ad(event: Event, ad: Mapping[str, Any], number: int) -> Report | None:
    get, stamped = ad.get, f"{ad['EventTime']} ".encode()
    if not _TIME.match(stamped):
        raise ValueError
    job = f"{int(ad['Cluster'])}.{int(ad['Proc'])}"
    line = b"%s%s of job %s" % (stamped, str(get("MyType")).encode(), job.encode())
    if event is Event.EXECUTES:
        place = f"{get('SlotName', '')} {get('ExecuteHost', '')}"
        return Report(event, job, number, line, stamped, _plain(place))
    if event is Event.SUBMITTED:
        return Report(event, job, number, line, stamped, _schedd(_plain(get("SubmitHost", ""))))
    if event is Event.ASSIGNED:
        user = get("AccountingGroup") or get("User") or get("Owner")
        return Report(event, job, number, line, stamped, user=_plain(user)) if user else None
    if event is Event.TROUBLE and not int(get("CriticalError", 1)):
        return None
    if event is Event.EVICTED and get("TerminatedAndRequeued"):
        event = Event.REQUEUED
    elif event is Event.EVICTED and get("Checkpointed"):
        event = Event.CHECKPOINTED
    code = int(get("ReasonCode") or get("HoldReasonCode") or 0)
    if abs(code) > 10**9:
        raise ValueError
    reason = next(filter(None, map(get, _REASONS)), "")
    return Report(event, job, number, line, stamped, b"", code, _plain(reason))


def _plain(value: object) -> bytes:
    text = str(value)
    if "&" in text:
        for entity, character in _ENTITIES:
            text = text.replace(entity, character)
    return text.encode("utf-8", "backslashreplace")
