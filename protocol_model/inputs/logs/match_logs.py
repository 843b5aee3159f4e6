"""What NegotiatorLog, MatchLog and SchedLog say of matches."""

import re
from enum import Enum, auto
from typing import NamedTuple

from protocol_model.inputs.logs.lines import ADDRESS


class Kind(Enum):
    MATCH = auto()
    SHADOW_STARTS = auto()
    REFUSAL = auto()


class Fields(NamedTuple):
    """Where a line's fields are."""

    kind: Kind
    places: dict[str, slice]


_JOB = rb"(?P<job>\d+\.\d+)"
_STARTD = rb"(?P<address>" + ADDRESS + rb")"
_CLAIM = rb"(?P<slot>\S+) " + _STARTD + rb"\S* for (?P<submitter>[^\s,]+)"
_SIGNS = [
    (kind, re.compile(sign))
    for kind, sign in (
        (
            Kind.MATCH,
            rb"Matched " + _JOB + rb" (?P<submitter>\S+) \S+ preempting (?P<victim>[^<>]+) "
            + _STARTD + rb" (?P<slot>\S+)(?P<offline> \(offline\))?",
        ),
        (Kind.SHADOW_STARTS, rb"Started shadow for job " + _JOB + rb" on " + _CLAIM),
        (Kind.REFUSAL, rb"Request was NOT accepted for claim " + _CLAIM + rb" " + _JOB),
    )
]  # fmt: skip


def parse(shape: bytes, start: int) -> Fields | None:
    for kind, sign in _SIGNS:
        if found := sign.match(shape, start):
            return Fields(kind, {name: slice(*found.span(name)) for name in sign.groupindex})
    return None


def accounting_name(victim: str) -> str:
    """From `user` or `user (AccountingGroup=name)`."""
    return victim.partition("(AccountingGroup=")[2].rstrip(")") or victim
