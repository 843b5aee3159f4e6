"""A scenario's machines, as counts of slots that no expression tells apart."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from protocol_model.allocation import ads
from protocol_model.allocation.pool import Kind, Slot, SlotType
from protocol_model.analyses.outcomes.knobs import Settings
from protocol_model.errors import BadInput
from protocol_model.inputs import config_slots

MEMORY_PER_CORE = 4096
"""In MB: the stand-in where the config leaves MEMORY to be detected."""
MAX_NUMBERED_SLOTS = 1024

_POLICY = {
    "start": ("START", "true"),
    "rank": ("RANK", "0.0"),
    "slotweight": ("SLOT_WEIGHT", "Cpus"),
    "maxjobretirementtime": ("MAXJOBRETIREMENTTIME", "0"),
    "machinemaxvacatetime": ("MachineMaxVacateTime", "0"),
    "preempt": ("PREEMPT", "false"),
    "suspend": ("SUSPEND", "false"),
    "want_hold": ("WANT_HOLD", "false"),
    "modifyrequestcpus": ("MODIFY_REQUEST_EXPR_REQUESTCPUS", "RequestCpus"),
    "modifyrequestmemory": ("MODIFY_REQUEST_EXPR_REQUESTMEMORY", "RequestMemory"),
}
_CHANGE_THE_PROTOCOL = {"offline", "wantclaiming", "wantadrevaluate", "ghostmultiplier"}


@dataclass(frozen=True)
class Slots:
    """The slots of one type on some equal machines."""

    kind: Kind
    layout: config_slots.SlotType
    ids: range
    machines: int

    @property
    def cpus(self) -> int:
        return self.layout.cpus or 1

    @property
    def memory(self) -> int:
        return self.layout.memory or MEMORY_PER_CORE * self.cpus


def read_slots(settings: Settings, machines: int, prefix: str) -> list[Slots]:
    found: list[Slots] = []
    settings.doubt_the_unmodelled()
    for layout in config_slots.slot_layout(settings.config):
        if layout.count is None or layout.cpus is None:
            raise BadInput("the pool's size is left to the machine: set NUM_CPUS in the config")
        first = found[-1].ids.stop if found else 1
        kind = Kind(
            f"{prefix}slot type {layout.number}" if layout.number else f"{prefix}slots",
            _ad(settings, layout),
            claims_leftovers=settings.flag("CLAIM_PARTITIONABLE_LEFTOVERS", True),
            must_modify_requests=settings.flag("MUST_MODIFY_REQUEST_EXPRS", False),
        )
        found.append(Slots(kind, layout, range(first, first + layout.count), machines))
    if not any(slots.ids for slots in found):
        raise BadInput("the config gives the machine no slots")
    return found


def _ad(settings: Settings, layout: config_slots.SlotType) -> dict[str, str]:
    prefix = f"SLOT_TYPE_{layout.number}_"

    def lookup(knob: str) -> str | None:
        return settings.expression(prefix + knob) or settings.expression(knob)

    ad = ads.SLOT | {"slottypeid": str(layout.number), "totalslotcpus": str(layout.cpus)}
    ad["totalslotmemory"] = str(layout.memory or MEMORY_PER_CORE * (layout.cpus or 1))
    extras = settings.items("STARTD_ATTRS", "STARTD_EXPRS", f"{prefix}STARTD_ATTRS")
    for name in filter(str.isidentifier, extras):
        # One whose value is not known is left out, and raises a doubt only if a policy reads it.
        if not any(settings.config.depends_on(knob, "STARTD") for knob in (prefix + name, name)):
            with suppress(BadInput):
                ad[name.lower()] = lookup(name) or "undefined"
        if name.lower() in _CHANGE_THE_PROTOCOL:
            settings.doubt(name, "in STARTD_ATTRS is not modelled")
    ad |= {name: lookup(knob) or default for name, (knob, default) in _POLICY.items()}
    for knob in settings.config.names("STARTD"):
        if (own := re.fullmatch(r"slot\d+_(.+)", knob.lower())) and own[1] in ad:
            settings.doubt(knob, "is not modelled; set it for a slot type")
    return ad


def count_slots(
    found: Sequence[Slots], read: Collection[str], by_id: bool
) -> tuple[tuple[Kind, ...], tuple[tuple[Slot, int], ...]]:
    """Merge the slots that agree in the attributes that are `read`.

    Unless `by_id`, SlotID only orders free slots, in the default NEGOTIATOR_POST_JOB_RANK. A type's
    first id then stands for all, and types whose ids overlap, on different machines, tie.
    """
    if by_id:
        found = [each for slots in found for each in _one_by_one(slots)]
    kinds: dict[object, Kind] = {}
    counts: Counter[Slot] = Counter()
    slot_id = end = 0
    for slots in sorted(found, key=lambda slots: slots.ids.start):
        slot_id = slots.ids.start if slots.ids.start >= end else slot_id
        end = max(end, slots.ids.stop)
        ad = {name: text for name, text in slots.kind.ad.items() if name in read}
        kind = replace(slots.kind, ad=ad | {"slotid": str(slot_id)})
        size = (SlotType(slots.layout.partitionable), slots.cpus, slots.memory)
        key = (*kind.ad.items(), *size, kind.claims_leftovers, kind.must_modify_requests)
        kinds.setdefault(key, kind)
        counts[Slot(list(kinds).index(key), *size)] += len(slots.ids) * slots.machines
    return tuple(kinds.values()), tuple(sorted((+counts).items()))


def _one_by_one(slots: Slots) -> list[Slots]:
    if slots.ids.stop > MAX_NUMBERED_SLOTS + 1:
        raise BadInput(
            f"a policy reads SlotID, which is limited to {MAX_NUMBERED_SLOTS:,} a machine"
        )
    return [
        replace(
            slots, kind=replace(slots.kind, name=f"{slots.kind.name}, id {n}"), ids=range(n, n + 1)
        )
        for n in slots.ids
    ]
