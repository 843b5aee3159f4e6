"""The knobs as one daemon sees them, and the expansion of `$(NAME)`. (config.cpp)"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from protocol_model.inputs.config.functions import FUNCTION_NAMES, BadMacro, call
from protocol_model.inputs.config.origin import Origin

MAX_VALUE_CHARACTERS = 1 << 20
MAX_EXPANDED_CHARACTERS = 16 << 20
MAX_MACROS_IN_VALUE = 5_000
MAX_DEPTH = 100

_NAME_AND_DEFAULT = r"[\w./]*+(?::(?:\([^)]*+\)|[\w./$ ,\\:])*+)?"
_MACRO = re.compile(
    rf"\$(?:\$\w*+|(ENV|)\(({_NAME_AND_DEFAULT})\)|({FUNCTION_NAMES})\(([^)]*+)\))", re.ASCII
)
_DOLLAR = re.compile(r"(?<!\$)\$\(DOLLAR\)", re.IGNORECASE)
_TOO_LARGE = (
    f"expands past the limit of {MAX_VALUE_CHARACTERS >> 20} MB or {MAX_MACROS_IN_VALUE:,} macros "
    f"a knob, and {MAX_EXPANDED_CHARACTERS >> 20} MB in all"
)


class Entry(NamedTuple):
    name: str
    raw: str
    origin: Origin | None = None
    """None for what the user did not set."""
    depends_on: frozenset[str] = frozenset()
    is_mark: bool = False
    """It has no value of its own, but says that the knob may have one that is not known."""


@dataclass
class Expansion:
    text: str = ""
    depends_on: set[str] = field(default_factory=set)
    references: dict[str, bool] = field(default_factory=dict)
    """Each macro that it names, at any depth, and whether nothing took its place."""

    def absorb(self, part: "Expansion") -> str:
        self.depends_on |= part.depends_on
        self.references |= part.references
        return part.text


@dataclass
class Macros:
    prefixes: tuple[str, ...]
    """The daemon's local name, if it has one, and its subsystem, each with a dot."""
    defaults: Mapping[str, str] = field(repr=False)
    entries: dict[str, Entry] = field(default_factory=dict, repr=False)
    """By upper-case name. They may hold passwords."""

    def __post_init__(self) -> None:
        self.asked: set[str] = set()
        self._expanded: dict[str, Expansion] = {}
        self._open: list[str] = []
        self._characters = 0

    def lookup(self, name: str) -> Entry | None:
        self.asked.add(bare := name.upper())
        mark = None
        for key in (prefix + bare for prefix in (*self.prefixes, "")):
            entry = self.entries.get(key)
            if entry and entry.is_mark:
                mark, entry = mark or entry, None
            if entry := entry or (Entry(key, self.defaults[key]) if key in self.defaults else None):
                if not mark:
                    return entry
                return mark._replace(raw=entry.raw, depends_on=mark.depends_on | entry.depends_on)
        return mark

    def bare(self, name: str) -> str:
        """The name without this daemon's prefix."""
        return next((name[len(p) :] for p in self.prefixes if name.upper().startswith(p)), name)

    def put(self, entry: Entry) -> None:
        self.entries[entry.name.upper()] = entry
        self._expanded.clear()

    def mark(self, name: str, origin: Origin | None, causes: frozenset[str]) -> None:
        """Keeps the value, which is now only a stand-in."""
        old = self.entries.get(name.upper(), Entry(name, "", is_mark=True))
        self.put(old._replace(origin=origin or old.origin, depends_on=old.depends_on | causes))

    def assign(self, entry: Entry) -> None:
        """A reference to the knob itself means its value so far. All others wait for its use."""
        if "$" in entry.raw:
            selves = entry.name.upper(), self.bare(entry.name).upper()
            found = Expansion(depends_on=set(entry.depends_on))
            self.asked.add(selves[0].partition(".")[2])

            def so_far(function: str, body: str) -> str | None:
                name, _, default = body.partition(":")
                if function[:1] not in ("", "F") or name.upper() not in selves:
                    return None
                if function:
                    return call(function, body, _Arguments(self, found))
                old = self.lookup(name) or Entry(name, "")
                found.depends_on |= old.depends_on
                return old.raw or default

            raw = _substitute(entry.raw, so_far)
            entry = entry._replace(raw=raw, depends_on=frozenset(found.depends_on))
        if old := self.entries.get(key := entry.name.upper()):
            entry = entry._replace(origin=entry.origin or old.origin)
        elif entry.raw.lower() == self.defaults.get(key, "").lower() in ("true", "false"):
            entry = entry._replace(raw=self.defaults[key])  # HTCondor keeps its own spelling.
        self.put(entry)

    def value(self, name: str) -> Expansion:
        found = self._value(name)
        return Expansion(_DOLLAR.sub("$", found.text), found.depends_on, found.references)

    def expand(self, raw: str) -> Expansion:
        found = self._expand(raw)
        found.text = _DOLLAR.sub("$", found.text)
        return found

    def _value(self, name: str) -> Expansion:
        if (key := name.upper()) not in self._expanded:
            if key in self._open or len(self._open) >= MAX_DEPTH:
                raise BadMacro(f"has macros that form a cycle, or nest over {MAX_DEPTH} deep")
            entry = self.lookup(key) or Entry(key, "")
            self._open.append(key)
            try:
                found = self._expand(entry.raw)
            finally:
                self._open.pop()
            found.depends_on |= entry.depends_on
            self._characters += len(found.text)
            if self._characters > MAX_EXPANDED_CHARACTERS:
                raise BadMacro(_TOO_LARGE)
            self._expanded[key] = found
        return self._expanded[key]

    def _expand(self, raw: str) -> Expansion:
        found = Expansion()

        def replacement(function: str, body: str) -> str | None:
            if function:
                return call(function, body, _Arguments(self, found))
            if body.upper() == "DOLLAR":
                return None
            name, colon, default = body.partition(":")
            text = found.absorb(self._value(name))
            if colon and not ((entry := self.lookup(name)) and entry.raw):
                text = default
            found.references[name] = not (text.strip() or colon)
            return text

        found.text = _substitute(raw, replacement)
        return found


class _Arguments(NamedTuple):
    """What a macro function reads, noted in the expansion that calls it."""

    macros: Macros
    found: Expansion

    def knob(self, name: str) -> str | None:
        if not self.macros.lookup(name):
            return None
        text = self.found.absorb(self.macros.value(name))
        self.found.references[name] = not text.strip()
        return text

    def rests_on(self, cause: str) -> None:
        self.found.depends_on.add(cause)


def _substitute(text: str, replacement: Callable[[str, str], str | None]) -> str:
    """Replaces the first macro, again and again, since a replacement can complete an outer one."""
    if text.count("$") > MAX_MACROS_IN_VALUE:
        raise BadMacro(_TOO_LARGE)
    done: list[str] = []
    position = replaced = size = 0
    while macro := _MACRO.search(text, position):
        position = macro.end()
        if macro[0].startswith("$$"):
            continue
        new = replacement(macro[1] or macro[3] or "", macro[2] or macro[4] or "")
        if new is not None:
            plain = text.index("$")
            done.append(text[:plain])
            text = text[plain : macro.start()] + new + text[position:]
            position, replaced, size = 0, replaced + 1, size + plain
            if size + len(text) > MAX_VALUE_CHARACTERS or replaced > MAX_MACROS_IN_VALUE:
                raise BadMacro(_TOO_LARGE)
    return "".join(done) + text
