"""Jobs' ads, as condor_history and condor_q print them and as history files hold them."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import msgspec

from protocol_model.errors import BadInput
from protocol_model.inputs.ads import ads_in, is_literal, value_of
from protocol_model.inputs.ads.ad import Memo

if TYPE_CHECKING:
    from protocol_model.inputs.logs.files import Log

MOST_RUNS = 100_000
_Count = Annotated[int, msgspec.Meta(ge=0, le=MOST_RUNS)]
_Id = Annotated[int, msgspec.Meta(ge=0)]
_Seconds = int | Annotated[float, msgspec.Meta(ge=-1e18, le=1e18)]


class JobAd(msgspec.Struct, rename="pascal", gc=False):
    """The attributes that tell of its runs."""

    cluster_id: _Id
    proc_id: _Id
    job_status: int
    global_job_id: str = ""
    user: str = ""
    owner: str = ""
    accounting_group: str = ""
    remote_host: str = ""
    last_remote_host: str = ""
    entered_current_status: _Seconds = 0
    job_start_date: _Seconds = 0
    job_current_start_date: _Seconds = 0
    last_vacate_time: _Seconds = 0
    completion_date: _Seconds = 0
    epoch_write_date: _Seconds = 0
    epoch_ad_type: str = ""
    remote_wall_clock_time: _Seconds = 0
    last_remote_wall_clock_time: _Seconds = -1
    committed_time: _Seconds = 0
    num_job_starts: _Count = 0
    num_shadow_starts: int = MOST_RUNS
    num_job_completions: int = 0
    num_vacates_by_reason: str = ""
    num_vacates_by_reason_pre_execution: str = ""
    """As text, such as `[ StartdDraining = 2 ]`."""
    vacate_reason: str = ""
    vacate_reason_code: int = 0
    hold_reason: str = ""
    hold_reason_code: int = 0
    last_hold_reason: str = ""
    last_hold_reason_code: int = 0
    remove_reason: str = ""
    requeue_reason: str = ""
    exit_reason: str = ""
    job_state: str = ""
    """Only in a startd's history."""


def _one_of(names: Iterable[str]) -> str:
    """A pattern for any of them. `re` tries choices in turn, so they are grouped by initial."""
    groups = groupby(sorted(names), key=lambda name: name[0])
    return "|".join(f"{initial}(?:{'|'.join(n[1:] for n in same)})" for initial, same in groups)


_NAMES = {name.lower(): name for name in JobAd.__struct_encode_fields__}
_WANTED = re.compile(rf"\n((?:{_one_of(_NAMES.values())}) = .*)")
_BETWEEN_ADS = re.compile(r"\n(?![A-Z])(?:[ \t]*|\*\*\*.*|-- .*|[\[\],])(?=\n)")
_COUNTS = re.compile(r"\[.*\]")
_UNSURE = "?"
"""In place of the name of an attribute that needs a ClassAd parser."""
_Attribute = tuple[str, object]


def job_ads(log: "Log") -> Iterator[tuple[int, JobAd]]:
    """Each with the number of its first line. One that cannot be read does not cost the others."""
    printed = Memo(_attribute_in).__getitem__
    for number, text in _texts(log):
        try:
            for attributes in _as_printed(text, printed) or _in_any_form(text, log.name):
                if attributes.get("EpochAdType", "EPOCH") == "EPOCH":
                    yield number, msgspec.convert(attributes, JobAd, strict=False)
        except (BadInput, ValueError) as error:
            cause = error.cause if isinstance(error, BadInput) else error
            log.unread.add(number, f"an ad: {cause}".encode(), hides=True)


def _as_printed(text: str, read: Callable[[str], _Attribute]) -> list[dict[str, object]]:
    """Most lines of an ad are of no use, and this passes over them at a fraction of the cost."""
    attributes = dict(map(read, _WANTED.findall(text)))
    is_plain = _UNSURE not in attributes and text.count("\n") <= text.count(" = ")
    return [attributes] if is_plain and len(attributes) > 3 else []


def _attribute_in(line: str) -> _Attribute:
    name, _, text = line.partition(" = ")
    if text.isdecimal() or is_literal(text) or _COUNTS.fullmatch(text):
        return _attribute(name, text)
    return _UNSURE, None


def _in_any_form(text: str, file: str) -> Iterator[dict[str, object]]:
    for ad in ads_in([text.encode(), b"\n\n"], file, _NAMES):
        yield dict(_attribute(_NAMES[name], value) for name, value in ad.items())


def _attribute(name: str, text: str) -> _Attribute:
    """One that is undefined gets a name that no field has."""
    value = text if text[0] == "[" else value_of(text)
    return "" if value is None else name, value


def _texts(log: "Log") -> Iterator[tuple[int, str]]:
    for number, chunk in log.chunks(b"", b"***", b","):
        text = chunk.decode(errors="surrogateescape").replace("\ufeff", "")
        if not text.isascii():  # Names that differ only in bytes that are not UTF-8 stay apart.
            text = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) % 256:X}", text)
        for piece in _BETWEEN_ADS.split(f"\n{text}\n"):
            if len(piece) > 1:
                yield number, piece
            number += piece.count("\n") + 1
