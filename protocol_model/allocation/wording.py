"""Counts, slots and matches in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from protocol_model.allocation.pool import NOBODY, Slot, SlotType
from protocol_model.allocation.progress import Match
from protocol_model.allocation.rules import MatchKind
from protocol_model.wording import counted

if TYPE_CHECKING:
    from protocol_model.allocation.view import View


def figure(number: float) -> str:
    """To two decimals, but never a whole number for what is just short of one."""
    text = f"{number:,.2f}".rstrip("0").rstrip(".")
    return f"just under {text}" if "." not in text and number < round(number) else text


def describe_slots(view: View, slot: Slot, number: int) -> str:
    partitionable = "partitionable " if slot.type is SlotType.PARTITIONABLE else ""
    text = counted(number, f"{'free ' if slot.is_free else ''}{partitionable}slot")
    details = [f"{slot.cpus} cores"] if slot.cpus != 1 else []
    if len(view.pool.kinds) > 1:
        details.append(view.pool.kinds[slot.kind].name)
    if details:
        text += f" ({', '.join(details)})"
    if not slot.is_free:
        text += f" of {view.submitter(slot.holder).name}"
    if slot.pending != NOBODY:
        text += f", ahead of {view.submitter(slot.pending).name},"
    return text


def describe_victims(view: View, match: Match) -> str:
    """Those of one match."""
    return " and ".join(describe_slots(view, *each) for each in match.victims)


def describe_match(view: View, match: Match, kind: MatchKind, number: int) -> str:
    slots = describe_slots(view, match.slot, number)
    if match.victims:
        slots = describe_victims(view, match) + (f", {number:,} times," if number > 1 else "")
    return (
        f"takes {slots}" if kind is MatchKind.FREE else f"preempts {slots} by {kind.name.lower()}"
    )
