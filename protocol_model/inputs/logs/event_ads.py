"""An event log in XML or JSON, where each event is an ad."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

import msgspec

from protocol_model.inputs.logs.event_log import EVENTS, STAMP, schedd_at
from protocol_model.inputs.logs.lines import DIGITS_TO_ZERO, as_text
from protocol_model.inputs.logs.reports import Event, Report

if TYPE_CHECKING:
    from protocol_model.inputs.logs.files import Log

_Code = Annotated[int, msgspec.Meta(ge=-(10**9), le=10**9)]


class _Ad(msgspec.Struct, rename="pascal", gc=False):
    event_type_number: int
    event_time: str
    cluster: int
    proc: int
    my_type: str = "An event"
    submit_host: str = ""
    execute_host: str = ""
    slot_name: str = ""
    reason: str = ""
    hold_reason: str = ""
    message: str = ""
    error_msg: str = ""
    reason_code: _Code = 0
    hold_reason_code: _Code = 0
    terminated_and_requeued: bool | str = False
    checkpointed: bool | str = False
    """In XML these are text, and are read only if true."""
    critical_error: bool = True
    terminated_normally: bool | str = False
    return_value: _Code = 0
    log_notes: str = ""
    type: int | str = 0
    accounting_group: str | None = None
    user: str | None = None
    owner: str | None = None
    global_job_id: str | None = None


_from_json = msgspec.json.Decoder(_Ad, strict=False).decode
_NAMES = "|".join(_Ad.__struct_encode_fields__)
_XML_ATTRIBUTE = re.compile(rf' n="({_NAMES})">\s*<(?:b v="(?=t)|[is]>)([^<]*)')
_TYPE = re.compile(rb'"EventTypeNumber"(?:: ?|>\s*<i>)(\d{1,4})')
_ENTITIES = ("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&apos;", "'"), ("&amp;", "&")
_TIME = re.compile(STAMP + rb" ")
_RECORD = re.compile(rb"\n(?=<c>|\{)")
_BETWEEN_RECORDS = re.compile(rb"(?:\s|\.\.\.|[][,]|<[?!][^>]*>|</?classads>)*")
_SUBMITTED, _EXECUTES, _TERMINATED = Event.SUBMITTED, Event.EXECUTES, Event.TERMINATED
_SAVES, _OUTPUT_IS_SENT = Event.SAVES, (6, "6")


def structured(log: "Log") -> Iterator[Report]:
    for number, text in log.chunks(b"</c>", b"}"):
        if not text.isascii():
            text = text.decode("utf-8", "backslashreplace").replace("\ufeff", "").encode()
        number -= 1
        for record in _RECORD.split(b"\n" + text):
            try:
                ad = _ad(record)
                event = ad and EVENTS.get(ad.event_type_number)
                if ad and event and (report := _report(event, ad, number)):
                    yield report
            except (ValueError, RecursionError):
                for place, line in enumerate(record.split(b"\n")):
                    log.unread.add(number + place, line, hides=True)
            number += record.count(b"\n") + 1


def _ad(record: bytes) -> _Ad | None:
    """None for what stands between events. Only an event that tells of runs must fit `_Ad`."""
    if record[-1:] == b"}":
        try:
            return _from_json(record)
        except ValueError:
            pass
    kind_at, ends, places = _layout(record.translate(DIGITS_TO_ZERO))
    if not kind_at or int(record[kind_at]) not in EVENTS:
        return None
    if not places:
        return _from_json(record[:ends])
    text = record.decode()
    return msgspec.convert({name: text[at] for name, at in places}, _Ad, strict=False)


@lru_cache(maxsize=2000)
def _layout(shape: bytes) -> tuple[slice | None, int, list[tuple[str, slice]]]:
    """Where the event's type is, where it ends, and in XML where each attribute's value is."""
    kinds, is_xml = list(_TYPE.finditer(shape)), shape[:1] == b"<"
    ends = shape.rfind(b"</c>") + 4 if is_xml else shape.rfind(b"}") + 1
    if len(kinds) > 1 or not _BETWEEN_RECORDS.fullmatch(shape, ends if kinds else 0):
        raise ValueError("an event is cut short")
    attributes = _XML_ATTRIBUTE.finditer(shape.decode()) if is_xml else ()
    places = [(found[1], slice(*found.span(2))) for found in attributes]
    return slice(*kinds[0].span(1)) if kinds else None, ends, places


def _report(event: Event, ad: _Ad, number: int) -> Report | None:
    if event is _SAVES and ad.type not in _OUTPUT_IS_SENT:
        return None
    stamped, job = f"{ad.event_time} ".encode(), f"{ad.cluster}.{ad.proc}"
    if not _TIME.match(stamped):
        raise ValueError("an event has no time")
    line = f"{ad.event_time} {ad.my_type} of job {job}".encode()
    report = Report(event, job, number, line, stamped)
    if event is _EXECUTES:
        report.place = _plain(f"{ad.slot_name} {ad.execute_host}")
    elif event is _SUBMITTED:
        report.place = schedd_at(_plain(ad.submit_host))
        if ad.log_notes:
            report.reason = _plain(ad.log_notes.partition("DAG Node: ")[2])
    elif event is _TERMINATED:
        report.code = ad.return_value or not ad.terminated_normally
    elif event is Event.ASSIGNED:
        report.user = _plain(ad.accounting_group or ad.user or ad.owner or "")
        report.global_id = as_text(_plain(ad.global_job_id or ""))
    elif not ad.critical_error:
        return None
    else:
        report.code = ad.reason_code or ad.hold_reason_code
        report.reason = _plain(ad.reason or ad.hold_reason or ad.message or ad.error_msg)
        if (ad.terminated_and_requeued or ad.checkpointed) and event is Event.EVICTED:
            report.event = Event.REQUEUED if ad.terminated_and_requeued else Event.CHECKPOINTED
            if ad.terminated_and_requeued and ad.terminated_normally and not ad.return_value:
                report.event = Event.REPEATED
    return report


@lru_cache(maxsize=10_000)
def _plain(text: str) -> bytes:
    for entity, character in _ENTITIES if "&" in text else ():
        text = text.replace(entity, character)
    return text.encode()
