"""The ads besides that of the job's own slot: its parent's, other slots' and other daemons'."""

from collections.abc import Iterator, Sequence

import z3

from protocol_model.analyses.audit.context import NO_JOB, AdAt, AdContext, Test
from protocol_model.analyses.audit.solving import settled
from protocol_model.inputs.classad.logic import Number, any_of, either
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.classad.terms import Kind, Term, first
from protocol_model.site.attributes import OF_A_CLAIM, OF_A_SLOT, OF_ANY_DAEMON
from protocol_model.site.expression import Ad, Expression
from protocol_model.site.limits import Defrag
from protocol_model.site.slots import POLICIES, SlotKind

PARENT, SIBLING, MASTER = "partitionable slot", "other slot", "master"

_STATES = ("Claimed", "Preempting", "Unclaimed", "Owner", "Matched", "Drained", "Backfill")
_ACTIVITIES = ("Idle", "Busy", "Retiring", "Suspended", "Vacating", "Killing", "Benchmarking")

_AS_PARTITIONABLE = {
    **dict.fromkeys(OF_A_CLAIM, "undefined"),
    "Activity": spell("Idle"),
    "TotalTimeClaimedBusy": "undefined",
}


def orders_shutdown(context: AdContext, knob: str, at: AdAt) -> Test:
    """It is evaluated in every ad that the startd sends, and in the master's. So an idle slot can
    end the job on a busy one. (daemon_core.cpp: sendUpdates)"""
    machine = context.placement.machine
    of_startd, of_master = machine.startd.shutdowns[knob], machine.master.shutdowns[knob]
    ads = [(of_startd, ad) for ad in (at, *_other_slots(context, at))] if of_startd.origin else []
    if of_master.origin:
        ads.append((of_master, daemon(MASTER, at, machine.master.published)))
    return _in_any(context, ads)


def is_picked_by(context: AdContext, defrag: Defrag, at: AdAt) -> Test:
    """Whether it may drain the machine. The ad that it sees may be older than the job."""
    slots = context.placement.machine.slots
    ads = [parent(each, at, hosts_the_job=False) for each in slots if each.type.partitionable]
    ads += [_sibling(each, at) for each in slots if defrag.asks_every_slot]
    return _in_any(context, [(defrag.requirements, ad) for ad in ads])


def _in_any(context: AdContext, ads: Sequence[tuple[Expression, AdAt]]) -> Test:
    readings = tuple(context.read(expression, ad, NO_JOB) for expression, ad in ads)
    return Test(settled(any_of(*(each.value.is_true for each in readings))), readings)


def _other_slots(context: AdContext, at: AdAt) -> Iterator[AdAt]:
    for slot in context.placement.machine.slots:
        own, kind = slot is context.slot, slot.type
        if kind.partitionable:
            if own:
                yield parent(slot, at, hosts_the_job=True)
            if not own or kind.count != 1:
                yield parent(slot, at, hosts_the_job=False)
        if not own or kind.count != 1 or (kind.partitionable and kind.cpus != 1):
            yield _sibling(slot, at)


def _named(role: str, slot: SlotKind) -> str:
    return role + (f" of type {slot.type.number}" if slot.type.number else "")


def _count(name: str, least: int) -> Number:
    return z3.Abs(z3.Int(name)) + least


def _one_of(name: str, options: Sequence[str]) -> Term:
    choice = z3.Int(name)
    return first(*((choice == n, each) for n, each in enumerate(options[1:])), otherwise=options[0])


def _dates(at: str, now: Number) -> dict[str, Number]:
    activity = now - _count(f"time in the activity {at}", 0)
    state = activity - _count(f"earlier time in the state {at}", 0)
    return {"EnteredCurrentActivity": activity, "EnteredCurrentState": state}


def _sibling(slot: SlotKind, moment: AdAt) -> AdAt:
    """A dynamic slot without a claim is deleted, not advertised."""
    name = _named(SIBLING, slot)
    at, dynamic = f"of the {name}@{moment.instant}", slot.type.partitionable
    figures = {
        **{key: each.kinds | Kind.UNDEFINED for key, each in OF_A_CLAIM.items()},
        **_dates(at, moment.now),
        "State": _one_of(f"state {at}", _STATES[:2] if dynamic else _STATES),
        "Activity": _one_of(f"activity {at}", _ACTIVITIES),
    }
    return AdAt(moment.instant, moment.now, figures, SIBLING, name, slot)


def parent(slot: SlotKind, moment: AdAt, *, hosts_the_job: bool) -> AdAt:
    name = _named(PARENT if hosts_the_job else f"other {PARENT}", slot)
    least, at = int(hosts_the_job), f"of the {name}@{moment.instant}"
    free, used = _count(f"free cores {at}", 0), _count(f"used cores {at}", least)
    figures = {
        **_AS_PARTITIONABLE,
        "State": _one_of(f"state {at}", ("Unclaimed", "Owner")),
        **_dates(at, moment.now),
        "NumDynamicSlots": _count(f"children {at}", least),
        "TotalSlots": _count(f"slots {at}", 2),
        "Cpus": free,
        "Memory": _count(f"free memory {at}", 0),
    }
    if slot.type.cpus:
        figures["Cpus"] = either(used < slot.type.cpus, slot.type.cpus - used, z3.IntVal(0))
    else:
        others = _count(f"other cores {at}", 0)
        figures |= {"TotalSlotCpus": free + used, "TotalCpus": z3.ToReal(free + used + others)}
    figures["Disk"] = _count(f"free disk {at}", 0)
    figures |= {each: _count(f"free {each} {at}", 0) for each in slot.type.resources}
    return AdAt(moment.instant, moment.now, figures, None, name, slot, slot.ad)


def daemon(name: str, moment: AdAt, published: Ad | None = None) -> AdAt:
    of_slots = (OF_A_SLOT.keys() - OF_ANY_DAEMON.keys()) | set(map(str.lower, POLICIES))
    of_slots -= set(published or ())
    figures = {
        **dict.fromkeys(sorted(of_slots), "undefined"),
        "STARTD_StartTime": _count("the startd's start", 1),
    }
    return AdAt(moment.instant, moment.now, figures, None, name, configured=published or {})
