"""The account's tables. Each is a folder of TOML files, whose rows group names by their reason."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from pathlib import Path
from typing import Any


class Question(Enum):
    SAFETY = "safety"
    """Whether a step can break a property: `check` and `prove`."""
    PROGRESS = "progress"
    """Whether something must come about: their other properties."""
    RUNTIME = "runtime"
    """How soon a running job can be ended: `audit`."""
    ALLOCATION = "allocation"
    """Which jobs run once the pool has settled: `outcomes` and `why`."""
    CAUSE = "cause"
    """Why a job in a log was evicted: `explain`."""


@dataclass(frozen=True, eq=False)
class Row:
    """Names that matter, or do not, for one reason. The fields are the keys of a `[[row]]`."""

    names: tuple[str, ...]
    """In any case. In a pattern, `*` stands for any text and `#` for a number."""
    why: str
    """What these do, or why that changes no answer, in whole sentences."""
    bears_on: frozenset[Question] = frozenset()
    modelled: frozenset[Question] = frozenset()
    """Those of `bears_on` whose analysis reads these names, or covers every value of them."""
    read_by: tuple[str, ...] = ()
    """The subsystems whose value counts. With none, every daemon's does."""
    idle: tuple[str, ...] = ("false", "0")
    """The values, besides none at all, that have no effect. `$(KNOB)` is that knob's value."""
    at_least: float | None = None
    """A number that is this large has no effect either."""
    matching: str = ""
    """Only a value in which this regular expression is found has an effect."""
    when: tuple[str, ...] = ()
    """What else must be so for it to matter: names from `conditions.py`."""
    sets: tuple[str, ...] = ()
    """It only sets attributes that begin so, and matters only if the config mentions one."""
    assumes: str = ""
    """What is taken to be so, for these to have no bearing."""
    set_by: str = ""
    values: str = ""
    """These two describe a job's attributes, for `site/attributes.py`."""

    @property
    def left_out_of(self) -> frozenset[Question]:
        return self.bears_on - self.modelled

    def is_idle(self, text: str | None) -> bool:
        """Whether this value has no effect, as far as its text shows."""
        if not text or plain(text) in map(plain, self.idle):
            return True
        return bool(self.matching) and not re.search(self.matching, text, re.IGNORECASE)

    def is_large_enough(self, number: float) -> bool:
        """The daemons keep these in a C int, in which a larger one wraps round."""
        return self.at_least is not None and self.at_least <= number < 2**31

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if "*" in name or "#" in name)


class Table:
    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = tuple(rows)
        self._exact: dict[str, list[Row]] = {}
        for row in self.rows:
            for name in set(row.names) - set(row.patterns):
                self._exact.setdefault(name.upper(), []).append(row)

    @cached_property
    def names(self) -> frozenset[str]:
        """In upper case, without the patterns."""
        return frozenset(self._exact)

    def rows_for(self, name: str) -> list[Row]:
        """Those that have the name itself, or else the pattern that says most about it."""
        key = name.upper()
        return self._exact.get(key) or self._by_pattern.get(self.pattern_for(key), [])

    def pattern_for(self, name: str) -> str:
        found = self._any_pattern.fullmatch(name.upper())
        return self._patterns[found.lastindex - 1] if found and found.lastindex else ""

    @cached_property
    def _by_pattern(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        for row in self.rows:
            for pattern in row.patterns:
                found.setdefault(pattern.upper(), []).append(row)
        return found

    @cached_property
    def _patterns(self) -> list[str]:
        return sorted(self._by_pattern, key=lambda pattern: -len(pattern.replace("*", "")))

    @cached_property
    def _any_pattern(self) -> re.Pattern[str]:
        each = (re.escape(p).replace(r"\*", ".*").replace(r"\#", "[0-9]+") for p in self._patterns)
        return re.compile("|".join(f"({pattern})" for pattern in each))


@cache
def table(name: str) -> Table:
    """The rows of a folder beside this file, or of the one file `name`.toml."""
    place = Path(__file__).with_name(name)
    files = sorted(place.glob("*.toml")) if place.is_dir() else [place.with_suffix(".toml")]
    return Table(_row(row) for file in files for row in tomllib.loads(file.read_text())["row"])


def plain(text: str) -> str:
    """A value without the differences of spelling that change nothing."""
    text = "".join(text.lower().split())
    return enclosed[1] if (enclosed := re.fullmatch(r"\(+([^()]*)\)+", text)) else text


def knob_rows(knob: str) -> list[Row]:
    """A slot's or a slot type's own knob is classed as the general one is."""
    knobs = table("knobs")
    general = re.sub(r"^SLOT(_TYPE_)?[0-9]+_", "", knob.upper())
    if general in knobs.names:
        return knobs.rows_for(general)
    return knobs.rows_for(knob) or knobs.rows_for(general)


def is_classed(knob: str) -> bool:
    """By its name or its family's. An ending such as *_LIMIT may fit a new knob by chance."""
    knobs = table("knobs")
    pattern = knobs.pattern_for(knob)
    by_chance = pattern.startswith("*") and not pattern.endswith(("_LOG", "_DEBUG"))
    return knob.upper() in knobs.names or (bool(pattern) and not by_chance)


def is_known(knob: str) -> bool:
    """Whether some release reads it, with or without a daemon's prefix. Else it is a macro."""
    return any(map(knob_rows, {knob, knob.split(".", 1)[-1], knob.split(".", 2)[-1]}))


def known_knobs() -> frozenset[str]:
    """The names to offer for one that may be misspelt."""
    return table("knobs").names


def _row(given: Mapping[str, Any]) -> Row:
    """A list of words is written as one string, and "all" is every question."""
    fields = dict(given)
    for key in {"why", "assumes"} & given.keys():
        fields[key] = " ".join(given[key].split())
    for key in {"names", "read_by", "when", "sets"} & given.keys():
        fields[key] = tuple(given[key].split())
    for key in {"bears_on", "modelled"} & given.keys():
        words = given[key].split()
        fields[key] = frozenset(Question if words == ["all"] else map(Question, words))
    if "idle" in given:
        fields["idle"] = tuple(given["idle"])
    return Row(**fields)
