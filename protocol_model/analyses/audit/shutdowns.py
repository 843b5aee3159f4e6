"""DAEMON_SHUTDOWN is evaluated in every ad that the startd sends, and in the master's.

So an idle slot can end the job on a busy one. (daemon_core.cpp: sendUpdates)
"""

from collections.abc import Iterator, Sequence

import z3

from protocol_model.analyses.audit.scene import NO_JOB, Moment, Scene, Test
from protocol_model.analyses.audit.site import SlotPolicy
from protocol_model.analyses.audit.solving import settled
from protocol_model.inputs.classad.logic import Number, any_of
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.classad.terms import Kind, Term, first
from protocol_model.site.attributes import OF_A_CLAIM, OF_A_SLOT, OF_ANY_DAEMON

PARENT, SIBLING, MASTER = "partitionable slot", "other slot", "master"

_STATES = ("Claimed", "Preempting", "Unclaimed", "Owner", "Matched", "Drained", "Backfill")
_ACTIVITIES = ("Idle", "Busy", "Retiring", "Suspended", "Vacating", "Killing", "Benchmarking")

AS_PARTITIONABLE = {
    **dict.fromkeys(OF_A_CLAIM, "undefined"),
    "SlotType": spell("Partitionable"),
    "PartitionableSlot": "true",
    "DynamicSlot": "undefined",
    "Activity": spell("Idle"),
    "TotalTimeClaimedBusy": "undefined",
}


def is_ordered(scene: Scene, knob: str, moment: Moment) -> Test:
    of_startd, of_master = scene.site.shutdowns[knob], scene.site.master_shutdowns[knob]
    readings = [scene.read(of_startd, ad, NO_JOB) for ad in (moment, *_other_slots(scene, moment))]
    readings.append(scene.read(of_master, _master(scene, moment), NO_JOB))
    return Test(settled(any_of(*(each.value.is_true for each in readings))), tuple(readings))


def _other_slots(scene: Scene, moment: Moment) -> Iterator[Moment]:
    for slot in scene.site.slots:
        own, kind = slot is scene.slot, slot.type
        if kind.partitionable:
            if own:
                yield _parent(slot, moment, hosts_the_job=True)
            if not own or kind.count != 1:
                yield _parent(slot, moment, hosts_the_job=False)
        if not own or kind.count != 1 or (kind.partitionable and kind.cpus != 1):
            yield _sibling(slot, moment)


def _named(role: str, slot: SlotPolicy) -> str:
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


def _sibling(slot: SlotPolicy, moment: Moment) -> Moment:
    """A dynamic slot without a claim is deleted, not advertised."""
    name = _named(SIBLING, slot)
    at, dynamic = f"of the {name}@{moment.instant}", slot.type.partitionable
    figures = {
        **{key: each.kinds | Kind.UNDEFINED for key, each in OF_A_CLAIM.items()},
        **_dates(at, moment.now),
        "State": _one_of(f"state {at}", _STATES[:2] if dynamic else _STATES),
        "Activity": _one_of(f"activity {at}", _ACTIVITIES),
    }
    return Moment(moment.instant, moment.now, figures, SIBLING, name, slot)


def _parent(slot: SlotPolicy, moment: Moment, *, hosts_the_job: bool) -> Moment:
    name = _named(PARENT if hosts_the_job else f"other {PARENT}", slot)
    least, at = int(hosts_the_job), f"of the {name}@{moment.instant}"
    free, used = _count(f"free cores {at}", 0), _count(f"used cores {at}", least)
    figures = {
        **AS_PARTITIONABLE,
        "State": _one_of(f"state {at}", ("Unclaimed", "Owner")),
        **_dates(at, moment.now),
        "NumDynamicSlots": _count(f"children {at}", least),
        "TotalSlots": _count(f"slots {at}", 2),
        "Cpus": free,
        "TotalSlotCpus": free + used,
        "TotalCpus": z3.ToReal(free + used + _count(f"other cores {at}", 0)),
        "Memory": _count(f"free memory {at}", 0),
    }
    return Moment(moment.instant, moment.now, figures, None, name, slot)


def _master(scene: Scene, moment: Moment) -> Moment:
    of_slots = (OF_A_SLOT.keys() - OF_ANY_DAEMON.keys()) | {"isowner", "preempt", "suspend"}
    figures = {
        **dict.fromkeys(sorted(of_slots), "undefined"),
        "STARTD_StartTime": _count("the startd's start", 1),
    }
    return Moment(moment.instant, moment.now, figures, None, MASTER)
