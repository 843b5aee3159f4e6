"""A submit file's NAME = VALUE lines, and the expansion of $(NAME) in them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from protocol_model.errors import BadInput

MAX_LENGTH = 100_000
MAX_SUBSTITUTIONS = 1_000

_MACRO = re.compile(r"(?<!\$)\$\(([\w.+]+)(?::([^()]*))?\)")
_FUNCTION = re.compile(r"\$(\$|[A-Za-z_]+)\(")
_ALWAYS_DEFINED = {"cluster": "1", "clusterid": "1"}


class Line(NamedTuple):
    text: str
    file: Path
    number: int

    def fault(self, cause: str) -> BadInput:
        return BadInput(cause, self.file, self.number)


class Macros:
    """The definitions so far. Names are case-blind, and MY.Name is the same as +Name."""

    def __init__(self) -> None:
        self.lines: dict[str, Line] = {}
        self.spellings: dict[str, str] = {}
        self.mentioned: set[str] = set()

    def note_mentions(self, text: str) -> None:
        """A name that is used as $(NAME) anywhere is a macro, not a mistyped command."""
        self.mentioned.update(map(_key, re.findall(r"\$[A-Za-z_]*\(([\w.+]+)", text)))

    def define(self, name: str, line: Line) -> None:
        key = _key(name)

        def earlier_value(found: re.Match[str]) -> str:
            if _key(found[1]) != key:
                return found[0]
            return self.lines[key].text if key in self.lines else found[2] or ""

        self.lines[key] = line._replace(
            text=_within_limit(_MACRO.sub(earlier_value, line.text), line)
        )
        self.spellings[key] = re.sub(r"(?i)^(my\.|\+)", "", name)

    def expand(
        self, line: Line, variables: Mapping[str, str] | None = None, used: set[str] | None = None
    ) -> str:
        """The line's text with every macro replaced. Their names are added to `used`."""
        text, variables = line.text, variables or {}
        for _ in range(MAX_SUBSTITUTIONS):
            if not (found := _MACRO.search(text)):
                if function := _FUNCTION.search(text):
                    raise line.fault(f"cannot honour {function[0]}...), whose value is not known")
                return text
            key = _key(found[1])
            if used is not None:
                used.add(key)
            defined = self.lines[key].text if key in self.lines else _ALWAYS_DEFINED.get(key)
            value = variables.get(key, defined) or found[2] or ""
            text = _within_limit(text[: found.start()] + value + text[found.end() :], line)
        raise line.fault(f"macros refer to each other more than {MAX_SUBSTITUTIONS:,} times")


def _key(name: str) -> str:
    return re.sub(r"^my\.", "+", name.lower())


def _within_limit(text: str, line: Line) -> str:
    if len(text) > MAX_LENGTH:
        raise line.fault(f"a value may have at most {MAX_LENGTH:,} characters")
    return text
