"""One ad, stored so that a few hundred thousand of them are quick to read and to compare."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Generic, TypeVar

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.concrete import library

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
Attribute = tuple[str, str]
"""Its name in lower case, and its expression as -long prints it."""

MAX_AD_CHARACTERS = 20_000_000
MAX_BRACKETS = 500
"""HTCondor's parser recurses, and overflows the stack on nesting far deeper than this."""

_MEMO_SIZE = 100_000
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_LITERAL = re.compile(
    rf"{_STRING}|-?[0-9]{{1,18}}(?:\.[0-9]+(?:E[-+]?[0-9]+)?)?|true|false|undefined"
)


class Ad(Mapping[str, str]):
    """Attribute, in lower case, -> expression text. Ads with the same attributes share `places`."""

    __slots__ = ("file", "line", "places", "texts")

    def __init__(
        self, places: Mapping[str, int], texts: tuple[str, ...], file: str, line: int
    ) -> None:
        self.places, self.texts, self.file, self.line = places, texts, file, line

    def __getitem__(self, name: str) -> str:
        return self.texts[self.places[name]]

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def text(self, name: str) -> str:
        """Empty if the ad lacks it."""
        place = self.places.get(name)
        return "" if place is None else self.texts[place]

    def string(self, name: str) -> str:
        """Empty unless it is a string."""
        value = value_of(self.text(name))
        return value if isinstance(value, str) else ""

    def number(self, name: str, otherwise: float = 0) -> float:
        value = value_of(self.text(name))
        return value if isinstance(value, int | float) and math.isfinite(value) else otherwise

    def changed(self, changes: Mapping[str, str]) -> Ad:
        both = {**self, **changes}
        places = {name: place for place, name in enumerate(both)}
        return Ad(places, tuple(both.values()), self.file, self.line)

    def error(self, cause: str) -> BadInput:
        return BadInput(cause, self.file, self.line)


def is_literal(text: str) -> bool:
    return _LITERAL.fullmatch(text) is not None


def value_of(text: str) -> bool | int | float | str | None:
    """Of an expression by itself. None stands for undefined, error, a list or an ad."""
    if not text:
        return None
    if len(text) < 19 and text.isdecimal():
        return int(text)
    if text[0] == '"' == text[-1] and text.count('"') == 2 and "\\" not in text:
        return text[1:-1]
    return _evaluated(text)


@lru_cache(maxsize=4096)
def _evaluated(text: str) -> bool | int | float | str | None:
    classad2 = library()
    value = classad2.parseOne(f"_a_ = {text}", classad2.ParserType.Old).eval("_a_")
    return value if type(value) in (bool, int, float, str) else None


class Malformed(Exception):
    """The cause. Whoever catches it knows the file and the line."""


class Memo(dict[Key, Value], Generic[Key, Value]):
    """A function's answers. Looking one up runs no Python, which sets the speed of reading."""

    def __init__(self, function: Callable[[Key], Value]) -> None:
        self._function = function

    def __missing__(self, key: Key) -> Value:
        if len(self) >= _MEMO_SIZE:
            self.clear()
        value = self[key] = self._function(key)
        return value


class Attributes:
    """Checks attributes, each distinct expression once, and puts them together as ads."""

    def __init__(self, only: Collection[str] | None) -> None:
        self._only = only
        self._names: Memo[str, str] = Memo(str.lower)
        self._parses = Memo(_parses)
        self._places = Memo(self._places_of)

    def is_wanted(self, name: str) -> bool:
        return self._only is None or self._names[name] in self._only

    def checked(self, name: str, text: str) -> Attribute:
        if not self.is_wanted(name):
            return self._names[name], ""
        if not _LITERAL.fullmatch(text) and not self._parses[text]:
            raise Malformed(f"the value of {name} is no ClassAd expression, or is cut off")
        return self._names[name], text

    def ad(self, attributes: Iterable[Attribute], file: str, line: int) -> Ad:
        names, texts = zip(*attributes, strict=True)
        return Ad(self._places[names], texts, file, line)

    def _places_of(self, names: tuple[str, ...]) -> dict[str, int]:
        return {name: place for place, name in enumerate(names) if name and self.is_wanted(name)}


def refuse_deep_nesting(text: str) -> None:
    depth = 0
    for bracket in re.findall(rf"{_STRING}|([][(){{}}])", text) if len(text) > MAX_BRACKETS else ():
        depth += (bracket in "([{") - (bracket in ")]}")
        if depth > MAX_BRACKETS:
            raise Malformed(f"an expression is nested more than {MAX_BRACKETS} levels deep")


def _parses(text: str) -> bool:
    refuse_deep_nesting(text)
    if re.fullmatch(r'"[^"]*"', text):  # In this form, a string may end in a backslash.
        return True
    classad2 = library()
    try:
        # Without the brackets, the parser would ignore whatever follows an expression.
        parsed = classad2.parseOne(f"a = ({text})", classad2.ParserType.Old)
        return "\0" not in text and "a" in parsed
    except (classad2.ClassAdException, ValueError):
        return False
