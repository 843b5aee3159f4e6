"""A job's ad while condor_submit or a daemon works on it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Literal, Scalar, spell
from protocol_model.inputs.config import Origin
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.site.attributes import is_steady_in_job
from protocol_model.site.daemon import Daemon

NOT_IN_THE_FILES = "it depends on the submitter, the environment or chance"


class Open(NamedTuple):
    kinds: Kind
    why: str
    steady: bool = True
    """It keeps its value while the job runs."""


class Doubt(NamedTuple):
    """Something about a job that was not followed."""

    name: str
    origin: Origin | None
    sentence: str
    only_allocation: bool = False
    """It bears on which jobs start, and not on what becomes of one that has."""


@dataclass
class Draft:
    """The fields are those of a Job. Methods take names in any case."""

    ad: dict[str, str] = field(default_factory=dict)
    open: dict[str, Open] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    is_whole: bool = True
    doubts: tuple[Doubt, ...] = ()
    has_run: bool = False
    absent: frozenset[str] = frozenset()
    """Attributes that a draft which is not whole lacks all the same, until they are set."""

    def copy(self) -> Draft:
        return replace(self, ad=dict(self.ad), open=dict(self.open), origins=dict(self.origins))

    def has(self, name: str) -> bool:
        return name.lower() in self.ad or name.lower() in self.open

    def value(self, name: str) -> Scalar | None:
        """The attribute's value, if it is written as a literal."""
        return literal(self.ad[key]) if (key := name.lower()) in self.ad else None

    def set(self, name: str, text: str, origin: Origin | None = None) -> None:
        if UNKNOWN in text:
            is_string = text.count('"') == 2 and text[0] == text[-1] == '"'
            self.leave_open(name, Kind.STRING if is_string else Kind.ANY, NOT_IN_THE_FILES, origin)
        else:
            self.ad[self._cleared(name, origin)] = text

    def set_string(self, name: str, text: str, origin: Origin | None = None) -> None:
        # A config file's syntax, which is ours, cannot spell a backslash before the last quote.
        self.set(name, spell(UNKNOWN if UNKNOWN in text or text.endswith("\\") else text), origin)

    def default(self, name: str, text: str) -> None:
        if not self.has(name):
            self.set(name, text)

    def set_from_knob(self, name: str, daemon: Daemon, knob: str) -> None:
        if daemon.may_be_given(knob):
            expression = daemon.expression(knob).valid()
            self.set(name, UNKNOWN if expression.doubt else expression.text, expression.origin)

    def leave_open(self, name: str, kinds: Kind, why: str, origin: Origin | None = None) -> None:
        key = self._cleared(name, origin)
        self.open[key] = Open(kinds, why, is_steady_in_job(key))

    def remove(self, name: str) -> None:
        self._cleared(name, None)

    def doubt(self, doubt: Doubt) -> None:
        self.doubts = tuple(dict.fromkeys((*self.doubts, doubt)))

    def _cleared(self, name: str, origin: Origin | None) -> str:
        key = name.lower()
        for table in (self.ad, self.open, self.origins):
            table.pop(key, None)
        if origin:
            self.origins[key] = origin
        return key


@lru_cache(maxsize=4096)
def literal(text: str) -> Scalar | None:
    if text.isascii() and text.isdecimal() and len(text) < 19:
        return int(text)
    return node.value if isinstance(node := parse(text), Literal) else None


def is_expression(text: str) -> bool:
    """Within our limits, too."""
    try:
        literal(text)
    except BadInput:
        return False
    return True
