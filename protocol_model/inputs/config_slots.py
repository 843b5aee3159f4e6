"""How a config divides a machine into slots. (slot_builder.cpp: countTypes, buildCpuAttrs)"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.inputs.config import Config

MAX_SLOTS = 1_000_000
_AMOUNT = re.compile(r"(\d{1,15}\.?\d{0,15}|\.\d{1,15})\s*(?:(%)|/\s*(\d{1,15})|([a-z]?)[a-z]*)")
_UNITS = "kmgtp"


@dataclass(frozen=True)
class SlotType:
    """Slots that are alike. A figure is None where it depends on the machine."""

    number: int  # the n of SLOT_TYPE_n; 0 where the config names no types
    count: int | None
    partitionable: bool
    cpus: int | None  # of each slot
    memory: int | None  # of each slot, in MB
    disk: int | None = None  # of each slot, in KB
    resources: Mapping[str, int | None] = field(default_factory=dict, hash=False)
    """Each slot's GPUs and other machine resources, by name as the config spells it."""


class _Resource(NamedTuple):
    knob: str
    """The one that gives the machine's total."""
    spellings: tuple[str, ...]
    """SLOT_TYPE_n may use any beginning of these."""
    least: int
    unit: str = ""


_STANDARD = {
    "cpus": _Resource("NUM_CPUS", ("cpus",), 1),
    "memory": _Resource("MEMORY", ("ram", "memory"), 1, "m"),
    "disk": _Resource("DISK", ("disk",), 1024, "k"),
}


class _Share(NamedTuple):
    """With neither field, an equal part of what the other slots leave."""

    absolute: float | None = None
    fraction: float | None = None


_AUTO = _Share()


def slot_layout(config: Config, startd: str = "STARTD") -> tuple[SlotType, ...]:
    """The types that have slots, in order of their numbers. A type is there twice if its slots
    get uneven parts of a machine resource."""
    return Divider(config, startd).layout()


@dataclass(frozen=True)
class Divider:
    config: Config
    startd: str

    def layout(self) -> tuple[SlotType, ...]:
        knobs = self._count_knobs()
        # Backfill slots divide the whole machine again, among themselves.
        backfill = {n for n in knobs if self._flag(f"SLOT_TYPE_{n}_BACKFILL", False)}
        groups = [{n: knobs[n] for n in sorted(ns)} for ns in (knobs.keys() - backfill, backfill)]
        types = (kind for group in groups if group for kind in self._share_machine(group))
        return tuple(sorted(types, key=lambda kind: kind.number))

    def unsized(self) -> tuple[SlotType, ...]:
        """The types of a fragment, which may leave their counts and sizes to another file."""
        return tuple(
            SlotType(number, None, self._is_partitionable(number), None, None)
            for number in self._named_types() or [0]
        )

    def total(self, resource: str) -> int | None:
        """The machine's cpus, memory or disk, if the config says."""
        knob = _STANDARD[resource].knob
        if self._is_open(knob) or (total := self.config.integer(knob, 0, self.startd)) <= 0:
            return None
        if resource != "memory":
            return total
        reserved = self.config.integer("RESERVED_MEMORY", 0, self.startd)
        return None if self._is_open("RESERVED_MEMORY") else total - reserved

    def machine_resources(self) -> dict[str, int | None]:
        """How much the machine has of each. (ResAttributes.cpp: init_machine_resources)"""
        found: dict[str, tuple[str, int | None]] = {}
        if (self._text("STARTD_DETECT_GPUS") or "0").lower() not in ("0", "1", "false", "true"):
            found["gpus"] = "GPUs", None
        for knob in self.config.names(self.startd):
            named = re.fullmatch(r"(?i)MACHINE_RESOURCE_(INVENTORY_)?(?!NAMES$)(\w+)", knob)
            if named and (self._is_open(knob) or self._text(knob)):
                found[named[2].lower()] = named[2], None if named[1] else self._amount(knob)
        allowed = [each.lower() for each in self._items("MACHINE_RESOURCE_NAMES")]
        return dict(each for key, each in sorted(found.items()) if key in (allowed or [key]))

    def _amount(self, knob: str) -> int | None:
        """A machine resource is a number, or a list of its devices' names."""
        offline = f"OFFLINE_{knob}"
        if self._is_open(knob) or self._is_open(offline):
            return None
        try:
            return max(0, self.config.integer(knob, 0, self.startd) - self._offline(offline))
        except BadInput:
            return sum(name not in self._items(offline) for name in self._items(knob))

    def _offline(self, knob: str) -> int:
        try:
            return self.config.integer(knob, 0, self.startd)
        except BadInput:
            return len(self._items(knob))

    def _text(self, knob: str) -> str | None:
        return self.config.get(knob, self.startd)

    def _items(self, knob: str) -> list[str]:
        return self.config.items(knob, self.startd)

    def _flag(self, knob: str, default: bool) -> bool:
        return self.config.boolean(knob, default, self.startd)

    def _is_open(self, knob: str) -> bool:
        return bool(self.config.depends_on(knob, self.startd))

    def _error(self, knob: str, cause: str) -> BadInput:
        return self.config.error(knob, cause, self.startd)

    def _is_partitionable(self, number: int) -> bool:
        return self._flag(f"SLOT_TYPE_{number}_PARTITIONABLE", number == 0)

    def _named_types(self) -> list[int]:
        limit = self.config.integer("MAX_SLOT_TYPES", 10, self.startd)
        names = self.config.names(self.startd)
        named = (re.fullmatch(r"(?i)NUM_SLOTS_TYPE_([1-9]\d{0,8})", name) for name in names)
        return sorted(int(knob[1]) for knob in named if knob and int(knob[1]) <= limit)

    def _count_knobs(self) -> dict[int, str | None]:
        """For each type in use, the knob that counts its slots; None for a single slot."""
        named = {number: f"NUM_SLOTS_TYPE_{number}" for number in self._named_types()}
        if used := {number: knob for number, knob in named.items() if self._count(knob) != 0}:
            return {**used}
        if self._is_open("NUM_SLOTS") or self._text("NUM_SLOTS"):
            return {0: "NUM_SLOTS"}
        return {0: None if self._is_partitionable(0) else "NUM_CPUS"}

    def _count(self, knob: str | None) -> int | None:
        if knob is None:
            return 1
        if self._is_open(knob):
            return None
        if not 0 <= (count := self.config.integer(knob, 0, self.startd)) <= MAX_SLOTS:
            raise self._error(knob, f"must be from 0 to {MAX_SLOTS:,}")
        return (count or None) if knob == "NUM_CPUS" else count

    def _share_machine(self, knobs: Mapping[int, str | None]) -> Iterator[SlotType]:
        counts = [self._count(knob) for knob in knobs.values()]
        extra = self.machine_resources()
        shares = [self._shares(number, list(extra)) for number in knobs]
        sizes = {name: self._divide(name, counts, [s[name] for s in shares]) for name in _STANDARD}
        if self._is_one_slot_a_core(list(knobs.values()), shares[0]["cpus"]):
            sizes["cpus"] = [1]
        # With nothing to deal out, one slot of a type stands for all.
        few = counts if any(extra.values()) else [count and 1 for count in counts]
        dealt = {name: _deal(extra[name], few, [s[name] for s in shares]) for name in extra}
        for place, (number, count) in enumerate(zip(knobs, counts, strict=True)):
            cpus, memory, disk = (sizes[name][place] for name in _STANDARD)
            of_each_slot = (
                {name: dealt[name][place][slot] for name in extra}
                for slot in range(few[place] or 1)
            )
            for resources, alike in groupby(of_each_slot):
                many = count and len(list(alike)) * count // (few[place] or 1)
                whole = self._is_partitionable(number)
                yield SlotType(number, many, whole, cpus, memory, disk, resources)

    def _is_one_slot_a_core(self, knobs: Sequence[str | None], share: _Share | None) -> bool:
        if len(knobs) != 1 or knobs[0] is None or share != _AUTO:
            return False
        count, cores = (
            (self._text(knob), self.config.depends_on(knob, self.startd))
            for knob in (knobs[0], "NUM_CPUS")
        )
        return count == cores

    def _shares(self, number: int, extra: Sequence[str]) -> dict[str, _Share | None]:
        """What SLOT_TYPE_n asks for of each resource; None where that depends on the machine."""
        knob, names = f"SLOT_TYPE_{number}", [*_STANDARD, *extra]
        if self._is_open(knob):
            return dict.fromkeys(names)
        text = (self._text(knob) or "").lower()
        separator = "\n" if "\n" in text else "," if "," in text else None
        asked: dict[str, _Share | None] = {}
        rest: _Share | None = _AUTO
        for item in filter(str.strip, text.split(separator)):
            name, _, amount = (part.strip() for part in item.partition("="))
            if "=" not in item:
                rest = self._share(knob, name, "")
                if rest and rest.absolute:
                    raise self._error(knob, "needs a share such as 25% or 1/4, or cpus=N")
            elif resource := _named(name, extra):
                unit = _STANDARD[resource].unit if resource in _STANDARD else ""
                asked[resource] = self._share(knob, amount.partition(":")[0].strip(), unit)
        return dict.fromkeys(names, rest) | asked

    def _share(self, knob: str, text: str, unit: str) -> _Share | None:
        if text in ("auto", "automatic"):
            return _AUTO
        if text in ("min", "minimal", ""):  # a fragment may leave the amount to another file
            return None
        if not (amount := _AMOUNT.match(text)) or int(amount[3] or 1) == 0:
            raise self._error(knob, "has an amount that is not like 2, 25%, 1/4 or auto")
        if amount[2] or amount[3]:
            return _Share(fraction=float(amount[1]) / int(amount[3] or 100))
        if not unit:
            return _Share(absolute=float(amount[1]))
        larger = max(0, _UNITS.find(amount[4] or unit) - _UNITS.index(unit))
        return _Share(absolute=int(float(amount[1])) * 1024**larger)  # so 1.5G is 1G

    def _divide(
        self, resource: str, counts: Sequence[int | None], shares: Sequence[_Share | None]
    ) -> list[int | None]:
        total, least = self.total(resource), _STANDARD[resource].least
        sizes = [_size(share, total, least, whole=resource != "cpus") for share in shares]
        if (left := _left_over(total, counts, shares, sizes)) is not None:
            sharing = _sharing(counts, shares)
            if left + 1e-9 < sharing:
                raise self._error(_STANDARD[resource].knob, "is less than the slots need together")
            sizes = [size or left / sharing for size in sizes]
        slack = 0.1 if resource == "cpus" else 0  # as the startd publishes Cpus
        return [None if size is None else int(size + slack) for size in sizes]


def _named(name: str, extra: Sequence[str]) -> str | None:
    exact = (each for each in extra if each.lower() == name)
    begun = (key for key, r in _STANDARD.items() if any(s.startswith(name) for s in r.spellings))
    return next(exact, None) or next(begun, None)


def _size(share: _Share | None, total: int | None, least: int, whole: bool) -> float | None:
    if share and share.absolute is not None:
        size = share.absolute
    elif share and share.fraction is not None and total is not None:
        size = share.fraction * total
    else:
        return None
    return max(int(size) if whole else size, least)


def _sharing(counts: Sequence[int | None], shares: Sequence[_Share | None]) -> int:
    return sum(n or 0 for n, share in zip(counts, shares, strict=True) if share == _AUTO)


def _left_over(
    total: int | None,
    counts: Sequence[int | None],
    shares: Sequence[_Share | None],
    sizes: Sequence[float | None],
) -> float | None:
    """For the slots that take an equal part, if the config decides it."""
    if total is None or None in counts or None in shares:
        return None
    return total - sum((n or 0) * (size or 0) for n, size in zip(counts, sizes, strict=True))


def _deal(
    total: int | None, counts: Sequence[int | None], shares: Sequence[_Share | None]
) -> list[list[int | None]]:
    """A machine resource, for each slot of each type. Equal parts are rounded up, in turn."""
    sizes = [_size(share, total, 0, whole=False) for share in shares]
    left, sharing = _left_over(total, counts, shares, sizes), _sharing(counts, shares)
    dealt: list[list[int | None]] = []
    for count, share, size in zip(counts, shares, sizes, strict=True):
        dealt.append([])
        for _ in range(count or 1):
            if share == _AUTO and left is not None:
                size = math.ceil(left / sharing) if left >= 1 else 0
                left, sharing = left - size, sharing - 1
            dealt[-1].append(None if size is None else int(size))
    return dealt
