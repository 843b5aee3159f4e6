"""The real pool for a scenario, or for a trace of `outcomes`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from protocol_model.allocation.knobs import Knobs as NegotiatorKnobs
from protocol_model.allocation.pool import Batch, Pool, Slot, SlotType
from protocol_model.analyses.outcomes.slots import PER_CORE
from protocol_model.analyses.reproduce import admission
from protocol_model.analyses.reproduce.daemons import layout as real
from protocol_model.analyses.reproduce.daemons.layout import (
    NEGOTIATOR,
    Daemon,
    Knobs,
    Link,
    address,
)
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.analyses.reproduce.steps.layout import numbered, queries
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.description import Site

MOST_STARTDS, MOST_SCHEDDS, MOST_JOBS, MOST_CPUS = 8, 4, 2000, 128
COLLECTOR = "collector"
BATCH = "JobBatchNumber"

_STEADY_PRIORITIES = {"PRIORITY_HALFLIFE": "1e15"}
"""The model takes real priorities to stay as they are."""
_AMPLE = {name.upper(): str(size * MOST_CPUS) for name, size in PER_CORE.items()}
"""The model takes a machine to have enough of what its config leaves to be detected."""
_HOLD_NAMES = ("GROUP_NAMES", "STARTD_", "accountinggroup", "acctgroup", "concurrencylimits")
_KNOB_OF = {"start": "START", "rank": "RANK", "slotweight": "SLOT_WEIGHT", "preempt": "PREEMPT"}
_KNOB_OF |= {
    name.lower(): name for name in ("MAXJOBRETIREMENTTIME", "MachineMaxVacateTime", "SUSPEND")
}
_THE_STARTDS_OWN = re.compile(
    "requirements|withinresourcelimits|kflops|mips|slot(type)?id|want_hold|name|machine|arch|opsys.*"
    "|(total|detected|modifyrequest).*|disk|.*domain|condor.*|isowner|hasfiletransfer"
)


def of_site(site: Site, pool: Pool) -> real.Layout:
    """The knobs are the config's own, so the daemons also judge how the model reads them."""
    startds: list[Knobs] = []
    read = {name for kind in pool.kinds for name in kind.ad}
    for machine in site.machines:
        _at_most(MOST_STARTDS, len(startds) + machine.count, "machines")
        knobs = admission.admitted(machine.startd.config, machine.startd.name, read)
        startds += [_AMPLE | knobs] * machine.count
    negotiator, schedd = (
        admission.admitted(d.config, d.name) for d in (site.negotiators[0], site.schedds[0])
    )
    return _layout(pool, negotiator, schedd, startds)


def of_pool(pool: Pool) -> real.Layout:
    """Each class of slots gets a startd of its own, whose knobs are worked back from its ad."""
    if any(not slot.is_free or slot.type is SlotType.DYNAMIC for slot, _ in pool.slots):
        raise CannotStage("it begins with jobs that are running already")
    _at_most(MOST_STARTDS, len(pool.slots), "kinds of slot")
    shared = {"ALLOW_PSLOT_PREEMPTION": spell(pool.knobs.pslot_preemption)}
    shared["CLAIM_PARTITIONABLE_LEFTOVERS"] = spell(pool.kinds[0].claims_leftovers)
    negotiator = _negotiator(pool.knobs) | dict(_groups(pool))
    startds = [shared | _startd(pool, slot, count) for slot, count in pool.slots]
    return _layout(pool, shared | negotiator, shared, startds)


def schedd_of(pool: Pool, batch: Batch) -> str:
    names = list(dict.fromkeys(each.schedd for each in pool.batches))
    return numbered("schedd", len(names))[names.index(batch.schedd)]


def submissions(pool: Pool, phase: int) -> dict[str, int]:
    """The submit files of a phase, counted from 1, each with its batch.

    Batches cannot share a file: there an attribute can become undefined but not absent, and a
    startd tells the two apart.
    """
    return {
        f"phase{phase}-batch{number}.sub": number
        for number, batch in enumerate(pool.batches)
        if batch.submitted[phase] > batch.submitted[phase - 1]
    }


def _layout(pool: Pool, negotiator: Knobs, schedd: Knobs, startds: Sequence[Knobs]) -> real.Layout:
    schedds = list(dict.fromkeys(schedd_of(pool, each) for each in pool.batches))
    _at_most(MOST_SCHEDDS, len(schedds), "schedds")
    _at_most(MOST_JOBS, sum(each.submitted[-1] for each in pool.batches), "jobs")
    _at_most(MOST_CPUS, sum(n * (s.cpus if s.type else 1) for s, n in pool.slots), "slots")
    admission.checked_users(each.name for each in pool.submitters)
    ads = (admission.job_attributes(each.ad) for each in pool.batches)
    for knob, text in (
        item for knobs in chain([negotiator], startds, ads) for item in knobs.items()
    ):
        if not knob.startswith(_HOLD_NAMES) and admission.reads_owner(text):
            raise CannotStage(f"{knob} reads a job's owner or domain; a private pool has only one")
    reports = {"COLLECTOR_HOST": address(COLLECTOR)}
    daemons = [
        Daemon(COLLECTOR, COLLECTOR, {}, reports),
        Daemon(
            NEGOTIATOR,
            NEGOTIATOR,
            {**negotiator, **_STEADY_PRIORITIES},
            {"COLLECTOR_HOST": address(queries(COLLECTOR))},
        ),
        *(real.schedd(name, n, schedd, [COLLECTOR]) for n, name in enumerate(schedds)),
        *(
            Daemon(name, "startd", k, reports)
            for name, k in zip(numbered("startd", len(startds)), startds, strict=True)
        ),
    ]
    jobs = {
        file: _submit_file(pool, phase, number)
        for phase in range(1, len(pool.phases) + 1)
        for file, number in submissions(pool, phase).items()
    }
    return real.Layout(tuple(daemons), (Link(queries(COLLECTOR), COLLECTOR),), jobs)


def _submit_file(pool: Pool, phase: int, number: int) -> str:
    batch = pool.batches[number]
    own = {
        "accountinggroup": spell(batch.submitter.name),
        "jobprio": str(-batch.submitter.batches.index(number)),
        BATCH: str(number),
    }
    attributes = {"requestdisk": "1024"} | admission.job_attributes(batch.ad) | own
    return real.submit_file(attributes, batch.submitted[phase] - batch.submitted[phase - 1])


def _negotiator(knobs: NegotiatorKnobs) -> dict[str, str]:
    values: dict[str, bool | float] = {
        "NEGOTIATOR_CONSIDER_PREEMPTION": knobs.consider_preemption,
        "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION": knobs.consider_early_preemption,
        "PREEMPTION_REQUIREMENTS_STABLE": knobs.requirements_stable,
        "PREEMPTION_RANK_STABLE": knobs.rank_stable,
        "NEGOTIATOR_MATCHLIST_CACHING": knobs.matchlist_caching,
        "NEGOTIATOR_USE_SLOT_WEIGHTS": knobs.use_slot_weights,
        "NEGOTIATOR_USE_WEIGHTED_DEMAND": knobs.use_weighted_demand,
        "NEGOTIATOR_IGNORE_USER_PRIORITIES": knobs.ignore_user_priorities,
        "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION": knobs.oversubscription,
        "NEGOTIATOR_STRICT_ENFORCE_QUOTA": knobs.strict_quota,
        "NEGOTIATOR_DEPTH_FIRST": knobs.depth_first,
        "GROUP_ACCEPT_SURPLUS": knobs.any_accepts_surplus,
        "GROUP_QUOTA_MAX_ALLOCATION_ROUNDS": knobs.allocation_rounds,
        "GROUP_QUOTA_ROUND_ROBIN_RATE": knobs.round_robin_rate,
        **knobs.concurrency_limits,
    }
    return {
        **{knob: str(value) for knob, value in values.items()},
        **{knob: text or "" for knob, text in knobs.expressions.items()},
        **knobs.constraints,
        "GROUP_SORT_EXPR": knobs.group_sort,
    }


def _groups(pool: Pool) -> Iterator[tuple[str, str]]:
    """A group has a knob of its own only where it differs, so that --set of the general acts."""
    groups = pool.root.subtree()[1:]
    all_regroup = bool(groups) and all(each.autoregroup for each in groups)
    yield "GROUP_AUTOREGROUP", spell(all_regroup)
    admission.checked_users(each.name for each in groups)
    yield "GROUP_NAMES", ", ".join(each.name for each in groups)
    for each in groups:
        yield (
            f"GROUP_QUOTA_{'' if each.static else 'DYNAMIC_'}{each.name}",
            f"{each.configured:.15g}",
        )
        if each.accepts_surplus != pool.knobs.any_accepts_surplus:
            yield f"GROUP_ACCEPT_SURPLUS_{each.name}", spell(each.accepts_surplus)
        if each.autoregroup != all_regroup:
            yield f"GROUP_AUTOREGROUP_{each.name}", spell(each.autoregroup)


def _startd(pool: Pool, slot: Slot, count: int) -> dict[str, str]:
    kind = pool.kinds[slot.kind]
    if kind.has_consumption_policy:
        raise CannotStage("a trace does not keep a consumption policy's knobs: give its scenario")
    sizes: Mapping[str, int] = dict(zip(pool.resources, slot.size, strict=True))
    totals = {"cpus": "NUM_CPUS", "memory": "MEMORY", "disk": "DISK"}
    # Older startds take no amount of disk in a slot type, and equal slots share it equally anyway.
    amounts = (f"{name}={size}" for name, size in sizes.items() if name != "disk")
    own = {
        n: t for n, t in kind.ad.items() if n not in _KNOB_OF and not _THE_STARTDS_OWN.fullmatch(n)
    }
    for name, text in own.items():
        admission.demand_slot_attribute(name, text)
    return {
        **own,
        "STARTD_ATTRS": " ".join(own),
        **{knob: kind.ad[name] for name, knob in _KNOB_OF.items() if name in kind.ad},
        **{totals.get(n, f"MACHINE_RESOURCE_{n}"): str(size * count) for n, size in sizes.items()},
        "SLOT_TYPE_1": ", ".join(amounts),
        "NUM_SLOTS_TYPE_1": str(count),
        "SLOT_TYPE_1_PARTITIONABLE": spell(slot.type is SlotType.PARTITIONABLE),
    }


def _at_most(most: int, count: int, what: str) -> None:
    if count > most:
        raise CannotStage(f"a private pool has at most {most:,} {what}, and this needs {count:,}")
