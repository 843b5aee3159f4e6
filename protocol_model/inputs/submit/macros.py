"""NAME = VALUE lines, and the expansion of $(NAME) in them. Transforms have these too."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.inputs.submit.functions import UNKNOWN, call, is_function

MAX_LENGTH = 100_000
MAX_SUBSTITUTIONS = 1_000
MAX_DEPTH = 50

_OPENING = re.compile(r"\$(\$|[A-Za-z_]*)\(")
_BRACKET = re.compile(r"[()]")
_REFERENCE = re.compile(r"(?<!\$)\$\(([\w.+]+)(?::([^()]*))?\)")
_NAME = re.compile(r"([\w.+\0]+)(?::(.*))?", re.DOTALL)

LookUp = Callable[[str], str | None]
"""From a name in lower case to its unexpanded text."""


class Line(NamedTuple):
    text: str
    file: Path
    number: int | None

    def fault(self, cause: str) -> BadInput:
        """The cause never quotes the text, which may hold a secret."""
        return BadInput(cause, self.file, self.number)


class Macros:
    """The definitions so far. Names are case-blind, and +Name is the same as MY.Name."""

    def __init__(self, inherited: LookUp) -> None:
        self.lines: dict[str, Line] = {}
        self.spellings: dict[str, str] = {}
        self._inherited = inherited

    def define(self, name: str, line: Line) -> None:
        key = key_of(name)

        def earlier_value(found: re.Match[str]) -> str:
            return (self.text(key) or found[2] or "") if key_of(found[1]) == key else found[0]

        text = _within_limit(_REFERENCE.sub(earlier_value, line.text), line)
        self.lines[key] = line._replace(text=text)
        self.spellings[key] = re.sub(r"(?i)^(my\.|\+)", "", name)

    def text(self, key: str) -> str | None:
        return self.lines[key].text if key in self.lines else self._inherited(key)

    def expand(
        self, line: Line, variables: Mapping[str, str] | None = None, used: set[str] | None = None
    ) -> str:
        """The text with every macro replaced. The variables that it takes are added to `used`."""
        if "$" not in line.text:
            return line.text
        expansion = _Expansion(self, line, variables or {}, set() if used is None else used)
        return expansion.of(line.text).replace("\1", "$")


class _Expansion:
    def __init__(
        self, macros: Macros, line: Line, variables: Mapping[str, str], used: set[str]
    ) -> None:
        self.macros, self.line, self.variables, self.used = macros, line, variables, used
        self.substitutions = self.depth = 0

    def of(self, text: str) -> str:
        self.depth += 1
        result, position = "", 0
        while (opening := _OPENING.search(text, position)) and (end := _end(text, opening.end())):
            self.substitutions += 1
            if self.substitutions > MAX_SUBSTITUTIONS or self.depth > MAX_DEPTH:
                raise self.line.fault("macros refer to each other too often, or in a circle")
            value = self.replacement(opening[1], self.of(text[opening.end() : end - 1]))
            result = _within_limit(result + text[position : opening.start()] + value, self.line)
            position = end
        self.depth -= 1
        return result + text[position:]

    def replacement(self, function: str, body: str) -> str:
        if not function and (name := _NAME.fullmatch(body)):
            return "\1" if body.upper() == "DOLLAR" else self.value(name[1]) or name[2] or ""
        if not is_function(function):
            return f"${function}({body})"
        try:
            return call(function, body, self.value)
        except (ValueError, IndexError, TypeError, OverflowError):
            raise self.line.fault(f"${function}() has an argument that it cannot use") from None

    def value(self, name: str) -> str | None:
        if UNKNOWN in name:
            return UNKNOWN
        if (key := key_of(name)) in self.variables:
            self.used.add(key)
            return self.of(self.variables[key])
        return None if (text := self.macros.text(key)) is None else self.of(text)


def key_of(name: str) -> str:
    return f"my.{name[1:]}".lower() if name.startswith("+") else name.lower()


def _end(text: str, start: int) -> int | None:
    """The position after the bracket that closes one which is open at `start`."""
    depth = 1
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end()
    return None


def _within_limit(text: str, line: Line) -> str:
    if len(text) > MAX_LENGTH:
        raise line.fault(f"a value may have at most {MAX_LENGTH:,} characters")
    return text
