"""Jobs' ads, as condor_history and condor_q print them and as history files hold them."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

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


class JobAd(msgspec.Struct, rename="pascal", frozen=True, gc=False):
    """The attributes that tell of its runs."""

    cluster_id: _Id
    proc_id: _Id
    job_status: int
    job_universe: int = 0
    global_job_id: str = ""
    user: str = ""
    owner: str = ""
    accounting_group: str = ""
    remote_host: str = ""
    last_remote_host: str = ""
    entered_current_status: _Seconds = 0
    job_start_date: _Seconds = 0
    job_current_start_date: _Seconds = 0
    job_current_start_executing_date: _Seconds = 0
    last_vacate_time: _Seconds = 0
    completion_date: _Seconds = 0
    epoch_write_date: _Seconds = 0
    epoch_ad_type: str = ""
    remote_wall_clock_time: _Seconds = 0
    last_remote_wall_clock_time: _Seconds = -1
    committed_time: _Seconds = 0
    job_last_checkpoint_time: _Seconds = 0
    checkpoint_number: int | None = None
    num_job_starts: _Count | None = None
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
    exit_code: int | None = None
    job_state: str = ""
    """Only in a startd's history."""


def _one_of(names: Iterable[str]) -> str:
    """A pattern for any of them. `re` tries choices in turn, so they are grouped by initial."""
    groups = groupby(sorted(names), key=lambda name: name[0])
    return "|".join(f"{initial}(?:{'|'.join(n[1:] for n in same)})" for initial, same in groups)


_NAMES = {name.lower(): name for name in JobAd.__struct_encode_fields__}
_WANTED = re.compile(rf"\n((?:{_one_of(_NAMES.values())}) = .*)")
_from_json = msgspec.json.Decoder(
    msgspec.defstruct("Wanted", [(n, Any, None) for n in _NAMES.values()], omit_defaults=True)
).decode
_BETWEEN_ADS = re.compile(r"\n(?![A-Z])(?:[ \t]*|\*\*\*.*|-- .*|[\[\],])(?=\n)")
_COUNTS = re.compile(r"\[.*\]")
_UNSURE = "?"
"""In place of the name of an attribute that needs a ClassAd parser."""
_Attribute = tuple[str, object]


def job_ads(log: "Log") -> Iterator[tuple[int, JobAd]]:
    """Each with the number of its first line. One that cannot be read does not cost the others."""
    read = Memo(_attribute_in).__getitem__
    for number, text in _texts(log):
        try:
            # Most attributes are of no use. In an ad as the tools print it, they cost little.
            plain = _plain_json(text) if text.startswith("\n{") else _plain_long(text, read)
            is_sure = len(plain) > 3 and _UNSURE not in plain
            for attributes in [plain] if is_sure else _in_any_form(text, log.name):
                if attributes.get("EpochAdType", "EPOCH") == "EPOCH":
                    yield number, msgspec.convert(attributes, JobAd, strict=False)
        except (BadInput, ValueError) as error:
            cause = error.cause if isinstance(error, BadInput) else error
            log.unread.add(number, f"an ad: {cause}".encode(), hides=True)


def _plain_json(text: str) -> dict[str, object]:
    try:
        given = msgspec.to_builtins(_from_json(text))
    except (ValueError, RecursionError):
        return {}
    for name, value in given.items():
        if isinstance(value, dict):
            given[name] = "; ".join(f"{key} = {count}" for key, count in value.items())
        elif isinstance(value, str) and (value.startswith("/Expr(") or "\n" in value):
            return {}
    return dict(given)


def _plain_long(text: str, read: Callable[[str], _Attribute]) -> dict[str, object]:
    is_whole = text.count("\n") <= text.count(" = ")
    return dict(map(read, _WANTED.findall(text))) if is_whole else {}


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
