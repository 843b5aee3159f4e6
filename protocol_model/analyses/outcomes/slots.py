"""A site's machines, as counts of slots that no expression tells apart."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from protocol_model.allocation.policy import EVICTING
from protocol_model.allocation.pool import Slot, Slots, SlotTemplate, SlotType, as_slots
from protocol_model.analyses.outcomes.knobs import Values, asks_for_leftovers
from protocol_model.analyses.outcomes.unknowns import stand_ins
from protocol_model.errors import BadInput
from protocol_model.site import derived
from protocol_model.site.description import Site
from protocol_model.site.slots import SlotKind

PER_CORE = {"memory": 4096, "disk": 2**34}
"""Stand-ins, in MB and KB, for what the config leaves to be detected."""
MAX_NUMBERED_SLOTS = 1024


@dataclass(frozen=True)
class EqualSlots:
    """The slots of one kind on some equal machines."""

    kind: SlotKind
    template: SlotTemplate
    sizes: dict[str, int]
    ids: range
    machines: int


def read_slots(site: Site, gaps: list[str]) -> list[EqualSlots]:
    found = []
    leftovers = asks_for_leftovers(site, gaps)
    for machine in site.machines:
        if machine.layout_fault:
            raise machine.layout_fault
        for kind in machine.slots:
            if kind.ids is None or kind.type.cpus is None:
                raise BadInput("the pool's size is left to the machine: set NUM_CPUS in the config")
            sizes = {
                name.lower(): PER_CORE.get(name.lower(), 0) * kind.type.cpus if n is None else n
                for name, n in kind.resources.items()
            }
            template = _template(kind, Values(kind.startd, gaps), sizes, leftovers)
            found.append(EqualSlots(kind, template, sizes, kind.ids, machine.count))
    if not found:
        raise BadInput("the config gives the machine no slots")
    return found


def _template(kind: SlotKind, startd: Values, sizes: dict[str, int], asks: bool) -> SlotTemplate:
    """`asks` says whether the schedd asks for leftovers."""
    expressions = {**kind.ad, **{knob.lower(): derived.policy(kind, knob) for knob in EVICTING}}
    for name in ("start", "rank", "slotweight", *map(str.lower, EVICTING)):
        expressions[name].valid()
    ad = stand_ins(kind) | {name: each.text for name, each in expressions.items() if not each.fault}
    ad |= {prefix + name: str(n) for name, n in sizes.items() for prefix in ("", "totalslot")}
    requests = derived.requests(kind) if kind.type.partitionable else []
    startd.gaps += filter(None, (each.doubt for sized in requests for each in sized.values()))
    consumes = kind.type.partitionable and startd.flag(kind.knob("CONSUMPTION_POLICY"), False)
    name = f"slot type {kind.type.number}" if kind.type.number else "slots"
    return SlotTemplate(
        f"{kind.machine}'s {name}" if kind.machine else name,
        ad,
        tuple({name.lower(): each.text for name, each in sized.items()} for sized in requests),
        claims_leftovers=asks and (consumes or startd.flag("CLAIM_PARTITIONABLE_LEFTOVERS", True)),
        has_consumption_policy=consumes,
    )


def count_slots(
    found: Sequence[EqualSlots], resources: Sequence[str], read: Collection[str], by_id: bool
) -> tuple[tuple[SlotTemplate, ...], Slots]:
    """Merge the slots that agree in the attributes that are `read`.

    Unless `by_id`, SlotID only orders free slots, in the default NEGOTIATOR_POST_JOB_RANK. A type's
    first id then stands for all, and types whose ids overlap, on different machines, tie.
    """
    if by_id:
        found = [each for slots in found for each in _one_by_one(slots)]
    numbers: dict[object, int] = {}
    kinds: list[SlotTemplate] = []
    counts: Counter[Slot] = Counter()
    slot_id = end = 0
    for slots in sorted(found, key=lambda slots: slots.ids.start):
        slot_id = slots.ids.start if slots.ids.start >= end else slot_id
        end = max(end, slots.ids.stop)
        ad = {name: text for name, text in slots.template.ad.items() if name in read}
        kind = replace(slots.template, ad=ad | {"slotid": str(slot_id)})
        slot_type = SlotType(slots.kind.type.partitionable)
        key = (repr(replace(kind, name="")), slot_type)
        if numbers.setdefault(key, len(kinds)) == len(kinds):
            kinds.append(kind)
        size = tuple(slots.sizes.get(name, 0) for name in resources)
        counts[Slot(numbers[key], slot_type, size)] += len(slots.ids) * slots.machines
    return tuple(kinds), as_slots(counts)


def _one_by_one(slots: EqualSlots) -> list[EqualSlots]:
    if slots.ids.stop > MAX_NUMBERED_SLOTS + 1:
        most = f"{MAX_NUMBERED_SLOTS:,} a machine"
        raise BadInput(f"a policy reads SlotID, which is limited to {most}")
    template = slots.template
    return [
        replace(
            slots, template=replace(template, name=f"{template.name}, id {n}"), ids=range(n, n + 1)
        )
        for n in slots.ids
    ]
