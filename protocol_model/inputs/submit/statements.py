"""The syntax that submit files and transforms share: assignments, `if`, and other lines."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from protocol_model.history.release import Release
from protocol_model.inputs.config.conditions import constant_truth
from protocol_model.inputs.config.text import statements
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.inputs.submit.macros import Line, Macros, key_of

MAX_NESTED_IFS = 64
TRUE, FALSE = "true", "false"

_ASSIGNMENT = re.compile(r"(\+?[A-Za-z_][\w.]*)\s*(@?)=(.*)")
_BRANCH = re.compile(r"(?i)(if|elif|else|endif)(?:\s+(?![=\s])(.*))?")


class Statement(NamedTuple):
    name: str | None
    """The macro that it defines, if it is an assignment. The line then has only the value."""
    line: Line
    whole: str


def read_statements(text: str, file: Path) -> Iterator[Statement]:
    for each in statements(text.split("\n")):
        line = Line(each.text, file, each.first)
        if not (assignment := _ASSIGNMENT.fullmatch(each.text)):
            yield Statement(None, line, each.text)
        elif (value := each.body if assignment[2] else assignment[3]) is None:
            raise line.fault("the text that begins here has no line with its closing @tag")
        else:
            yield Statement(assignment[1], line._replace(text=value.strip()), each.text)


def both(one: str, other: str) -> str:
    """Conditions are ClassAd text that is true or false. Those that are certain are folded."""
    if FALSE in (one, other):
        return FALSE
    return other if one == TRUE else one if other == TRUE else f"{one} && {other}"


def negated(condition: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(condition) or f"!({condition})"


class Branches:
    """Follows if, elif, else and endif, and gives the `guard` under which a line counts."""

    def __init__(self, test: Callable[[Line], str], guard: str = TRUE) -> None:
        self.guard = guard
        self._test = test
        self._open: list[tuple[Line, str, str]] = []  # the guard outside, and that of what is left

    def follow(self, line: Line) -> bool:
        """Whether the line is one of those four."""
        if not (found := _BRANCH.fullmatch(line.text)):
            return False
        word = found[1].lower()
        if word == "if":
            if len(self._open) >= MAX_NESTED_IFS:
                raise line.fault(f"`if` is nested more than {MAX_NESTED_IFS} deep")
            self._open.append((line, self.guard, self.guard))
        elif not self._open:
            raise line.fault(f"this `{word}` has no `if`")
        start, outside, left = self._open.pop()
        if word == "endif":
            self.guard = outside
            return True
        is_asked = word != "else" and left != FALSE
        test = self._test(line._replace(text=found[2] or "")) if is_asked else TRUE
        self.guard = both(left, test)
        self._open.append((start, outside, both(left, negated(test))))
        return True

    def finish(self) -> None:
        if self._open:
            raise self._open[-1][0].fault("this `if` has no `endif`")


def condition(line: Line, macros: Macros, release: Release, unknown: Callable[[str], str]) -> str:
    """What follows `if`. `unknown` gives the condition for a text that the macros leave open.
    (config.cpp: Evaluate_config_if)"""
    text = macros.expand(line).strip()
    bare = text.removeprefix("!").strip()
    if (holds := constant_truth(bare.lower(), release)) is not None:
        result = TRUE if holds else FALSE
    elif UNKNOWN in bare:
        result = unknown(bare)
    elif defined := re.fullmatch(r"(?i)defined(?:\s+([\w.+-]+))?", bare):
        name = defined[1] or ""
        is_constant = constant_truth(name.lower(), release) is not None
        value = name if is_constant else macros.text(key_of(name))
        result = unknown(bare) if value == UNKNOWN else TRUE if value else FALSE
    else:
        raise line.fault("`if` takes true, false, a number, `defined NAME` or a test of `version`")
    return negated(result) if text.startswith("!") else result
