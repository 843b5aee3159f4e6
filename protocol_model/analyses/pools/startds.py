"""What a site says of consumption policies, ALLOW_PSLOT_PREEMPTION and the relay's filter."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from protocol_model.history import changes
from protocol_model.protocol.pool import Pool, SlotClass
from protocol_model.protocol.vocabulary import Layout
from protocol_model.site.account.table import plain
from protocol_model.site.description import Machine, Site
from protocol_model.site.slots import SlotKind

MOST_CLAIMS = 2
_CONSUMES_ITS_REQUEST = ("quantize(target.requestcpus,{1})", "target.requestcpus", "requestcpus")


def _partitionable(*machines: Machine) -> list[SlotKind]:
    return [kind for machine in machines for kind in machine.slots if kind.type.partitionable]


def with_consumption_policy(machine: Machine, whole: SlotClass) -> SlotClass:
    counts = [
        kind.startd.integer(kind.knob("NUM_CLAIMS"), whole.cpus)
        for kind in _partitionable(machine)
        if kind.has_consumption_policy
    ]
    most = max((MOST_CLAIMS if count is None else max(count, 1) for count in counts), default=0)
    return replace(whole, num_claims=min(most, whole.cpus, MOST_CLAIMS))


def _preemption_of_dynamic_slots(site: Site) -> set[bool | None]:
    """For each negotiator and machine. Without the rollup, the negotiator does as ever."""
    return {
        each.flag("ALLOW_PSLOT_PREEMPTION", False)
        and kind.startd.flag("ADVERTISE_PSLOT_ROLLUP_INFORMATION", True)
        for each in site.negotiators
        for kind in _partitionable(*site.machines)
    }


def with_pslot_preemption(site: Site, pool: Pool) -> Pool:
    if True not in _preemption_of_dynamic_slots(site):
        return pool
    # A victim takes a while to go, and the slot that is cut in its place does not wait for that.
    roomier = [(*names, *_last_dynamic(pool, names)) for names in pool.machines]
    return replace(pool.with_machines(roomier), preempts_dynamic_slots=True)


def _last_dynamic(pool: Pool, names: Sequence[str]) -> Sequence[str]:
    return [name for name in names[-1:] if pool.slot_class(name).layout is Layout.DYNAMIC]


def relay_filters(site: Site) -> bool:
    return site.release.has(changes.RELAY_FILTER) and any(
        each.may_be_on("COLLECTOR_FORWARD_FILTERING", False) for each in site.collectors
    )


def left_out_of_safety(site: Site) -> Iterator[str]:
    """Where these features are set in a way that the model has no room for."""
    preempts = _preemption_of_dynamic_slots(site)
    if None in preempts or len(preempts) > 1:
        yield "ALLOW_PSLOT_PREEMPTION is in force for only some matches, or may or may not be."
    elif True in preempts and not site.release.has(changes.VICTIMS_JUDGED_BY_THEIR_ADS):
        yield "ALLOW_PSLOT_PREEMPTION is modelled as it has been since HTCondor 8.7.9."
    for machine in site.machines:
        policies = {kind.has_consumption_policy for kind in _partitionable(machine)}
        if None in policies or len(policies) > 1:
            yield "CONSUMPTION_POLICY is on for only some slots of a machine, or may be off."
        for kind in (each for each in _partitionable(machine) if each.has_consumption_policy):
            knob = kind.knob("CONSUMPTION_CPUS")
            if (
                kind.startd.is_set(knob)
                and plain(kind.startd.text(knob) or "") not in _CONSUMES_ITS_REQUEST
            ):
                yield f"{kind.startd.origin(knob)}: {knob} may differ from the job's RequestCpus."


def left_out_of_progress(site: Site, pool: Pool) -> Iterator[str]:
    knob = "COLLECTOR_FORWARD_WATCH_LIST"
    for each in site.collectors:
        if pool.relay_filters and each.is_set(knob):
            yield f"{each.origin(knob)}: {knob} is modelled only at its default."
