"""What a site says about the pool that the protocol model checks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from protocol_model.analyses.pools import startds
from protocol_model.analyses.pools.ads import Ads
from protocol_model.analyses.pools.jobs import job_ads
from protocol_model.analyses.pools.policy import ClassPolicy
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.protocol.pool import Answer, Feature, Pool, SlotClass, Updates
from protocol_model.protocol.vocabulary import Layout, Retirement
from protocol_model.site.attributes import OF_A_SLOT, OF_ANY_DAEMON
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Machine, Site
from protocol_model.site.expression import UNDEFINED, certain, reads
from protocol_model.site.slots import CHANGED_BY_THE_CUT

_SLOT_A_CORE = "NUM_SLOTS_TYPE_1 = $(NUM_CPUS)"
_DEFAULT_POLICY = ("GROUP_NAMES = a, b", "PREEMPTION_REQUIREMENTS = SubmitterGroup =?= RemoteGroup")
DEFAULT_POOL_SETTINGS = ("NUM_CPUS = 1", _SLOT_A_CORE, *_DEFAULT_POLICY)
"""The default pool as a config, which `--set` and scenarios without a config start from."""

_TIMERS = re.compile(
    r"(?!SHUTDOWN_GRACEFUL_TIMEOUT)[^.]*(_INTERVAL|_DELAY|_TIMEOUT|CLASSAD_LIFETIME)"
)


def default_settings(
    site: Site, jobs: Sequence[JobSpec], slots: int | None, cpus: int | None
) -> tuple[str, ...]:
    """The default machine has the size that is checked, as a policy may read it. With no number of
    slots, it has any."""
    layouts = {kind.type.partitionable for kind in site.slots}
    is_resized = any(each.startd.text("NUM_CPUS") != "1" for each in site.machines)
    if site.has_files or is_resized or len(layouts) != 1:
        return DEFAULT_POOL_SETTINGS
    is_whole = layouts.pop()
    cores = slots and (cpus or _cpus_for(slots, jobs) if is_whole else slots)
    division = "NUM_SLOTS_TYPE_1 = 1" if is_whole and cores != 1 else _SLOT_A_CORE
    return *[f"NUM_CPUS = {cores}"] * bool(cores), division, *_DEFAULT_POLICY


def _cpus_for(slots: int, jobs: Sequence[JobSpec]) -> int:
    return max(slots * min(job.cpus for job in jobs), *(job.cpus for job in jobs))


def pool_from(
    site: Site,
    base: Pool,
    jobs: Sequence[JobSpec],
    slots: int,
    cpus: int | None,
    tree: bool | None,
) -> Pool:
    """`base` with the site's slots, policy and transport. Machines that the model cannot tell
    apart are one startd."""
    if any(_may_shut_down(machine.master) for machine in site.machines):
        base = replace(base, features=base.features | {Feature.SHUTDOWN})  # The startd goes too.
    kinds: list[list[SlotClass]] = []
    for machine in site.machines:
        if (classes := list(_classes(site, machine, base, jobs, slots, cpus))) not in kinds:
            kinds.append(classes)
    if len(kinds) > 1:
        kinds = [
            [replace(each, name=f"{each.name} on startd{number}") for each in classes]
            for number, classes in enumerate(kinds, start=1)
        ]
    pool = replace(base, slot_classes=tuple(each for classes in kinds for each in classes))
    pool = pool.with_machines([list(_members(classes, slots)) for classes in kinds])
    pool = replace(pool, features=base.features | frozenset(_features(site, pool)))
    pool = with_central_manager(site, startds.with_pslot_preemption(site, pool), tree)
    return replace(pool, collectors=min(pool.collectors, 2))


def with_central_manager(site: Site, base: Pool, tree: bool | None) -> Pool:
    """`base` with the site's collectors, transport and negotiators.

    Where daemons differ, or the machine decides a knob, it gets the value that lets more happen.
    """
    tree = bool(site.relays) if tree is None else tree
    relays = (site.relays or list(site.collectors)) if tree else []
    by_tcp = [machine.startd.flag("UPDATE_COLLECTOR_WITH_TCP", False) for machine in site.machines]
    by_tcp += [each.flag("UPDATE_VIEW_COLLECTOR_WITH_TCP", False) for each in relays]

    def by_some(daemons: Sequence[Daemon], knob: str, default: bool) -> bool:
        return any(each.may_be_on(knob, default) for each in daemons)

    return replace(
        base,
        collectors=collectors(site),
        tree=tree,
        updates=Updates.ORDERED if all(by_tcp) else Updates.REORDERED,
        relays_claimed_private_ads=not site.release.has(changes.CLAIMED_PRIVATE_ADS_OPTIONAL)
        or by_some(relays or site.collectors, "COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS", True),
        relay_filters=tree and startds.relay_filters(site),
        considers_preemption=by_some(site.negotiators, "NEGOTIATOR_CONSIDER_PREEMPTION", True),
        considers_early_preemption=base.considers_early_preemption
        or by_some(site.negotiators, "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", False),
        informs_startd=by_some(site.negotiators, "NEGOTIATOR_INFORM_STARTD", False),
        claims_leftovers=by_some(
            [machine.startd for machine in site.machines], "CLAIM_PARTITIONABLE_LEFTOVERS", True
        ),
    )


def collectors(site: Site) -> int:
    """The most that one negotiator queries."""
    return max(
        max(
            len({name.lower() for name in each.items("COLLECTOR_HOST")}),
            2 if "$ENV" in each.depends_on("COLLECTOR_HOST") else 1,
        )
        for each in site.negotiators
    )


def _classes(
    site: Site, machine: Machine, base: Pool, specs: Sequence[JobSpec], count: int, cpus: int | None
) -> Iterator[SlotClass]:
    if machine.layout_fault:
        raise machine.layout_fault
    if not machine.slots:
        raise machine.startd.error("NUM_SLOTS", "gives the machine no slots")
    jobs = [job_ads(site, machine, spec) for spec in specs]

    def slot_class(layout: Layout, cpus: int = 0) -> SlotClass:
        kinds = [k for k in machine.slots if k.type.partitionable is (layout is not Layout.STATIC)]
        policy = ClassPolicy(
            kinds, layout, jobs, site.negotiators, Feature.SHUTDOWN in base.features
        )
        return policy.slot_class(layout.value, cpus)

    if not all(kind.type.partitionable for kind in machine.slots):
        yield slot_class(Layout.STATIC)
    if any(kind.type.partitionable for kind in machine.slots):
        smallest, cpus = min(job.cpus for job in specs), cpus or _cpus_for(count, specs)
        if cpus // smallest > count:
            raise BadInput(
                f"{cpus} CPUs can be cut into {cpus // smallest} slots, not just {count}"
            )
        yield startds.with_consumption_policy(machine, slot_class(Layout.PARTITIONABLE, cpus))
        yield slot_class(Layout.DYNAMIC)


def _members(classes: Sequence[SlotClass], count: int) -> Iterator[str]:
    """`count` static slots, or room for as many dynamic ones, or both if the machine has both."""
    for each in classes:
        yield from [each.name] * (1 if each.layout is Layout.PARTITIONABLE else count)


def _features(site: Site, pool: Pool) -> Iterator[Feature]:
    policies = [each for slot_class in pool.slot_classes for each in slot_class.treats.values()]
    if any(each.retirement in (None, Retirement.PROTECTED) for each in policies):
        yield Feature.REQUEST_TIMEOUT  # A request can be kept waiting that long.
    for defrag in site.defrags:
        if defrag.is_listed or defrag.number("DEFRAG_DRAINING_MACHINES_PER_HOUR", 0) != 0:
            yield Feature.DRAIN
        if _may_admit_jobs(defrag, "DEFRAG_DRAINING_START_EXPR"):
            yield Feature.DRAIN_START
    if any(
        _may_admit_jobs(machine.startd, "DEFAULT_DRAINING_START_EXPR") for machine in site.machines
    ):
        yield Feature.DRAIN_START


def _may_admit_jobs(daemon: Daemon, knob: str) -> bool:
    return Ads({}, {}).truth(daemon.expression(knob, "false")) is not False


def _may_shut_down(master: Daemon) -> bool:
    lacking = dict.fromkeys(OF_A_SLOT.keys() - OF_ANY_DAEMON.keys(), UNDEFINED)
    lacking = {key: text for key, text in lacking.items() if key not in master.published}
    ads = Ads(lacking | certain(master.published), lacking)
    return any(ads.truth(test) is not False for test in master.shutdowns.values())


def cut_may_refuse(site: Site, pool: Pool) -> Iterator[str]:
    """A START that reads the slot's size may take a job, and then refuse the slot cut for it."""
    dynamic = (each for each in pool.slot_classes if each.layout is Layout.DYNAMIC)
    if all(j.answers["START"] is not Answer.EITHER for s in dynamic for j in s.treats.values()):
        return
    for kind in (each for each in site.slots if each.type.partitionable):
        start = kind.ad["start"]
        read = reads([start.text], {key: each.text for key, each in kind.ad.items()})
        if any(map(read.may_read, CHANGED_BY_THE_CUT)):
            yield (
                "START reads what a dynamic slot has of its own, so it may take a job and then "
                "refuse the slot cut for it, in every cycle. A scenario with the job decides that."
            )
            return


def smaller_than_site(site: Site, pool: Pool) -> Iterator[str]:
    """Where the pool has fewer slots than the site."""
    counts = [
        None if kind.type.partitionable or not kind.type.count else kind.type.count * machine.count
        for machine in site.machines
        for kind in machine.slots
    ]
    searched = sum(pool.slot_class(name).layout is not Layout.PARTITIONABLE for name in pool.slots)
    if None in counts or sum(filter(None, counts)) > searched:
        described = "any number of" if None in counts else sum(filter(None, counts))
        yield f"The config describes {described} slots; the bound used is {searched} (--slots)."


def warnings(site: Site, pool: Pool) -> Iterator[str]:
    yield from site.assumptions
    if collectors(site) > pool.collectors:
        yield (
            f"The config lists {collectors(site)} collectors; "
            f"the bound used is {pool.collectors} (--collectors)."
        )
    starts = (job.answers["START"] for slot in pool.slot_classes for job in slot.treats.values())
    if all(answer is Answer.NO for answer in starts):
        yield "START lets none of the jobs start, so these verdicts say nothing of a running job."
    daemons = [*(machine.startd for machine in site.machines), *site.negotiators]
    if timers := sorted({k.upper() for d in daemons for k in d.knobs if _TIMERS.fullmatch(k)}):
        yield f"Timers that the config sets, and that change no verdict: {', '.join(timers)}."
