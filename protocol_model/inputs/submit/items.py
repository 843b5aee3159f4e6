"""What follows the word `queue`. (submit_utils.cpp: parse_queue_args)"""

import glob
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from protocol_model.inputs.submit.functions import UNKNOWN, integer
from protocol_model.inputs.submit.macros import Line
from protocol_model.inputs.submit.statements import Statement

MAX_MATCHES = 1_000_000

_KEYWORD = re.compile(r"(?i)(?:^|(?<=\s))(in|from|matching)(?=[\s(]|$)")
_NAMES = re.compile(r"(?:^|(?<=\s))[A-Za-z_][\w.,\s]*$")
_QUALIFIERS = re.compile(r"(?i)\s*(?:(files|dirs|any|table)(?:[\s]+|(?=\()))?(\[[-\d:]*\])?\s*")
_SEPARATOR = re.compile(r"[, \t][ \t]*")


class Items(NamedTuple):
    jobs_each: int
    names: tuple[str, ...] = ()
    items: tuple[tuple[int, str], ...] = ((0, ""),)
    """Each with its place in the list."""
    are_known: bool = True
    """False if a pattern matches no file here. One unknown item then stands for them all."""

    def variables(self, item: str) -> dict[str, str]:
        values = _SEPARATOR.split(item, len(self.names) - 1) if self.names[1:] else [item]
        rest = [UNKNOWN if item == UNKNOWN else ""] * len(self.names)
        return dict(zip(self.names, values + rest, strict=False))


def read_items(
    line: Line, rest: Iterator[Statement], folder: Path, read: Callable[[Line], str]
) -> Items:
    """`line` is expanded. A list in brackets goes on in `rest`; `read` gives a file's text."""
    if line.text.rstrip().endswith("|"):
        raise line.fault("this queue line would run a command; put its output in the file")
    if UNKNOWN in line.text:
        raise line.fault("this queue line depends on the environment or on chance")
    if not (keyword := _KEYWORD.search(line.text)):
        return Items(_count(line.text, line))
    before, mode = line.text[: keyword.start()], keyword[1].lower()
    named = _NAMES.search(before[:1000])
    count = _count(before[: named.start() if named else None], line)
    names = tuple(_words(named[0].lower())) if named else ("item",)
    qualifiers = _QUALIFIERS.match(line.text, keyword.end())
    assert qualifiers
    kind, source = (qualifiers[1] or "").lower(), line.text[qualifiers.end() :].strip()
    if kind == "table" or (kind and mode != "matching"):
        raise line.fault(f"cannot honour `{mode} {kind}`; list the items")
    if source.startswith("("):
        items = _bracketed(source[1:], line, rest)
    else:
        items = read(line._replace(text=source)).split("\n") if mode == "from" else [source]
    items = [*filter(None, map(str.strip, items))] if mode == "from" else _words(" ".join(items))
    if mode == "matching" and not (items := _matches(items, kind, folder, line)):
        return Items(count, names, ((0, UNKNOWN),), are_known=False)
    return Items(count, names, tuple(enumerate(items))[_slice(qualifiers[2] or "[:]", line)])


def _words(text: str) -> list[str]:
    return re.findall(r"[^,\s]+", text)


def _bracketed(first: str, line: Line, rest: Iterator[Statement]) -> list[str]:
    if first.endswith(")"):
        return [first[:-1]]
    items = [first]
    for statement in rest:
        if statement.whole.startswith(")"):
            return items
        items.append(statement.whole)
    raise line.fault("the list of items has no closing bracket on a line of its own")


def _matches(patterns: list[str], kind: str, folder: Path, line: Line) -> list[str]:
    found: dict[str, None] = {}
    for pattern in dict.fromkeys(patterns):
        names = sorted(islice(glob.iglob(pattern, root_dir=folder), MAX_MATCHES + 1))  # noqa: PTH207
        if len(found) + len(names) > MAX_MATCHES:
            raise line.fault(f"more than {MAX_MATCHES:,} files match")
        if kind in ("files", "dirs"):
            names = [name for name in names if (folder / name).is_dir() == (kind == "dirs")]
        found |= dict.fromkeys(names)
    return list(found)


def _slice(text: str, line: Line) -> slice:
    if not (
        bounds := re.fullmatch(r"\[(-?\d{1,9})?(?::(-?\d{1,9})?(?::([1-9]\d{0,8})?)?)?\]", text)
    ):
        raise line.fault("expected a slice as [start:end:step], with a step of at least 1")
    return slice(*(bound and int(bound) for bound in bounds.groups()))


def _count(text: str, line: Line) -> int:
    try:
        count = integer(text.strip() or "1")
    except (ValueError, OverflowError):
        count = -1
    if count == 0:
        raise line.fault("`queue 0` submits one job in some releases, and none in others")
    if not 0 < count < 2**31 - 1:
        raise line.fault("expected a whole number of jobs after `queue`, below 2**31")
    return count
