"""How a config divides a machine into slots, as the startd's `countTypes` and `buildSlot` do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from protocol_model.inputs.config import Config

_STARTD = "STARTD"
_AMOUNT = re.compile(r"(\d{1,15}\.?\d{0,15}|\.\d{1,15})\s*(?:(%)|/\s*(\d{1,15})|([a-z]?)[a-z]*)")
_MEGABYTES = {"g": 1 << 10, "t": 1 << 20, "p": 1 << 30}


@dataclass(frozen=True)
class SlotType:
    """Slots that are alike. A figure is None where it depends on the machine."""

    number: int  # the n of SLOT_TYPE_n; 0 where the config names no types
    count: int | None
    partitionable: bool
    cpus: int | None  # of each slot
    memory: int | None  # of each slot, in MB


class _Share(NamedTuple):
    """With neither field, an equal part of what the other slots leave."""

    absolute: Fraction | None = None
    fraction: Fraction | None = None


def slot_layout(config: Config) -> tuple[SlotType, ...]:
    """The types that have slots, in order of their numbers."""
    knobs = _count_knobs(config)
    # Backfill slots divide the whole machine again, among themselves.
    backfill = {n for n in knobs if config.boolean(f"SLOT_TYPE_{n}_BACKFILL", False, _STARTD)}
    groups = [{n: knobs[n] for n in numbers} for numbers in (knobs.keys() - backfill, backfill)]
    types = (kind for group in groups if group for kind in _share_machine(config, group))
    return tuple(sorted(types, key=lambda kind: kind.number))


def _share_machine(config: Config, knobs: dict[int, str | None]) -> tuple[SlotType, ...]:
    counts = [_count(config, knob) for knob in knobs.values()]
    shares = [_shares(config, number) for number in knobs]
    cpus = _divide(config, "NUM_CPUS", counts, [share["cpus"] for share in shares])
    memory = _divide(config, "MEMORY", counts, [share["memory"] for share in shares])
    if _is_one_slot_a_core(config, list(knobs.values()), shares[0]["cpus"]):
        cpus = [1]
    return tuple(
        SlotType(number, count, _is_partitionable(config, number), *size)
        for number, count, *size in zip(knobs, counts, cpus, memory, strict=True)
    )


def _count_knobs(config: Config) -> dict[int, str | None]:
    """For each type in use, the knob that counts its slots; None for a single slot."""
    limit = config.integer("MAX_SLOT_TYPES", 10, _STARTD)
    named = (
        re.fullmatch(r"NUM_SLOTS_TYPE_([1-9]\d{0,8})", n.upper()) for n in config.names(_STARTD)
    )
    knobs: dict[int, str | None] = {
        int(knob[1]): knob[0]
        for knob in named
        if knob and int(knob[1]) < limit and _count(config, knob[0]) != 0
    }
    if knobs:
        return knobs
    if config.get("NUM_SLOTS", _STARTD):
        return {0: "NUM_SLOTS"}
    return {0: None if _is_partitionable(config, 0) else "NUM_CPUS"}


def _count(config: Config, knob: str | None) -> int | None:
    if knob is None:
        return 1
    if knob == "NUM_CPUS":
        return _total(config, knob)
    if config.depends_on(knob, _STARTD):
        return None
    if (count := config.integer(knob, 0, _STARTD)) < 0:
        raise config.error(knob, "must not be negative", _STARTD)
    return count


def _is_partitionable(config: Config, number: int) -> bool:
    return config.boolean(f"SLOT_TYPE_{number}_PARTITIONABLE", number == 0, _STARTD)


def _is_one_slot_a_core(config: Config, knobs: Sequence[str | None], share: _Share | None) -> bool:
    if len(knobs) != 1 or knobs[0] is None or share != _Share():
        return False
    count, cores = (
        (config.get(knob, _STARTD), config.depends_on(knob, _STARTD))
        for knob in (knobs[0], "NUM_CPUS")
    )
    return count == cores


def _total(config: Config, knob: str) -> int | None:
    """The machine's cores or memory, if the config says."""
    if config.depends_on(knob, _STARTD) or (total := config.integer(knob, 0, _STARTD)) <= 0:
        return None
    return total - (config.integer("RESERVED_MEMORY", 0, _STARTD) if knob == "MEMORY" else 0)


def _shares(config: Config, number: int) -> dict[str, _Share | None]:
    """What SLOT_TYPE_n asks for of each resource; None where that depends on the machine."""
    knob = f"SLOT_TYPE_{number}"
    if config.depends_on(knob, _STARTD):
        return {"cpus": None, "memory": None}
    text = (config.get(knob, _STARTD) or "").lower()
    separator = "\n" if "\n" in text else "," if "," in text else None
    asked: dict[str, _Share | None] = {}
    rest: _Share | None = _Share()
    for item in filter(str.strip, text.split(separator)):
        name, _, amount = (part.strip() for part in item.partition("="))
        if "=" not in item:
            rest = _share(config, knob, name)
            if rest and rest.absolute:
                raise config.error(knob, "needs a share such as 25% or 1/4, or cpus=N", _STARTD)
        elif "cpus".startswith(name):
            asked["cpus"] = _share(config, knob, amount)
        elif "memory".startswith(name) or "ram".startswith(name):
            asked["memory"] = _share(config, knob, amount)
    return {"cpus": rest, "memory": rest} | asked


def _share(config: Config, knob: str, text: str) -> _Share | None:
    if text in ("auto", "automatic"):
        return _Share()
    if text in ("min", "minimal", ""):  # a fragment may leave the amount to another file's macro
        return None
    if not (amount := _AMOUNT.match(text)) or int(amount[3] or 1) == 0:
        raise config.error(knob, "has an amount that is not like 2, 25%, 1/4 or auto", _STARTD)
    if amount[2] or amount[3]:
        return _Share(fraction=Fraction(amount[1]) / int(amount[3] or 100))
    return _Share(absolute=Fraction(amount[1]) * _MEGABYTES.get(amount[4], 1))


def _divide(
    config: Config, resource: str, counts: Sequence[int | None], shares: Sequence[_Share | None]
) -> list[int | None]:
    total = _total(config, resource)
    sizes = [_size(share, total) for share in shares]
    if resource == "MEMORY":
        sizes = [size and Fraction(int(size)) for size in sizes]
    equal = [share == _Share() for share in shares]
    known = all(n and (size or auto) for n, size, auto in zip(counts, sizes, equal, strict=True))
    if total is not None and known:
        left = total - sum((n or 0) * (size or 0) for n, size in zip(counts, sizes, strict=True))
        sharing = sum(n or 0 for n, auto in zip(counts, equal, strict=True) if auto)
        if left < sharing:
            raise config.error(resource, "is less than the slots need together", _STARTD)
        sizes = [size or Fraction(left) / sharing for size in sizes]
    slack = Fraction(1, 10) if resource == "NUM_CPUS" else 0  # as the startd publishes Cpus
    return [None if size is None else int(size + slack) for size in sizes]


def _size(share: _Share | None, total: int | None) -> Fraction | None:
    if share and share.absolute is not None:
        return max(share.absolute, Fraction(1))
    if share and share.fraction is not None and total is not None:
        return max(share.fraction * total, Fraction(1))
    return None
