"""The conditions of `if` and `elif`, and which lines they leave in force."""

import operator
import re
from typing import NamedTuple

from protocol_model.history.release import Release
from protocol_model.inputs.config import templates
from protocol_model.inputs.config.functions import BadMacro
from protocol_model.inputs.config.macros import Macros

_WORDS = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False, "": False}
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_VERSION = re.compile(r"version\s*([<>=!]=|[<>=])\s*v?(\d{1,4}(?:\.\d{1,4}){1,2})", re.ASCII)
_DEFINED = re.compile(r"defined(?:\s+(?:use\s+(\w+):?(\w*)|([\w./]+)))?", re.ASCII)
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class Truth(NamedTuple):
    holds: bool
    depends_on: frozenset[str] = frozenset()
    """If there is any, it holds or fails only with the stand-ins."""

    @property
    def is_possible(self) -> bool:
        return self.holds or bool(self.depends_on)

    def negated(self) -> "Truth":
        return Truth(not self.holds, self.depends_on)

    def and_also(self, other: "Truth") -> "Truth":
        if not (self.is_possible and other.is_possible):
            return NEVER
        return Truth(self.holds and other.holds, self.depends_on | other.depends_on)


ALWAYS, NEVER = Truth(True), Truth(False)


def decide(condition: str, macros: Macros, release: Release) -> Truth:
    """(config.cpp: Test_config_if_expression)"""
    found = macros.expand(condition)
    text = found.text.strip().lower()
    truth = _decide(text.removeprefix("!").lstrip(), macros, release)
    return Truth(truth.holds != text.startswith("!"), truth.depends_on | found.depends_on)


def constant_truth(text: str, release: Release) -> bool | None:
    """Of a word, a number or a test of `version`, in lower case."""
    if version := _VERSION.fullmatch(text):
        wanted = tuple(map(int, version[2].split(".")))
        return bool(_COMPARISONS[version[1]](release.version[: len(wanted)], wanted))
    return float(text) != 0 if _NUMBER.fullmatch(text) else _WORDS.get(text)


def _decide(text: str, macros: Macros, release: Release) -> Truth:
    if (holds := constant_truth(text, release)) is not None:
        return Truth(holds)
    if not (defined := _DEFINED.fullmatch(text)):
        raise BadMacro("is a test, and HTCondor cannot decide this condition")
    category, template, name = defined.groups("")
    if category or not name:
        return Truth(templates.exists(category, template, release))
    if entry := macros.lookup(name):
        return Truth(bool(entry.raw), entry.depends_on)
    return Truth(constant_truth(name, release) is not None)
