"""What a config says about the pool that the protocol model checks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from protocol_model.analyses.pools.policy import NEGOTIATOR, STARTD, SlotPolicy
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.config import Config
from protocol_model.inputs.config_slots import slot_layout
from protocol_model.protocol.pool import Feature, Pool, SlotClass, Updates
from protocol_model.protocol.vocabulary import Layout, Retirement

COLLECTOR = "COLLECTOR"

DEFAULT_POOL_SETTINGS = (
    "NUM_CPUS = 1",
    "NUM_SLOTS_TYPE_1 = $(NUM_CPUS)",
    "GROUP_NAMES = a, b",
    "PREEMPTION_REQUIREMENTS = SubmitterGroup =?= RemoteGroup",
)
"""The default pool as a config, which `--set` and scenarios without a config start from."""

_TIMERS = re.compile(r".*(_INTERVAL|_DELAY|_TIMEOUT|CLASSAD_LIFETIME)")
_UNMODELLED = re.compile(
    r"(SLOT_TYPE_\d+_)?CONSUMPTION_POLICY|ALLOW_PSLOT_PREEMPTION|ENABLE_BACKFILL"
    r"|ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS|MATCH_WORKING_CM_SLOTS|WANTADREVALUATE|WANTCLAIMING"
    r"|.*_HOOK_FETCH_WORK|STARTD_DIRECT_ATTACH_SCHEDD_NAME|DEFAULT_DRAINING_START_EXPR"
    r"|DEFRAG_DRAINING_START_EXPR|VALID_COD_USERS"
)
_CONSTRAINTS = (
    r"NEGOTIATOR_(SLOT|JOB|SUBMITTER)_CONSTRAINT|COLLECTOR_REQUIREMENTS|WITHINRESOURCELIMITS"
)
_WITHHOLDING = re.compile(rf"{_CONSTRAINTS}|SLOT_TYPE_\d+_HIDDEN")
_USUALLY_TRUE = re.compile(rf"{_CONSTRAINTS}|WANTCLAIMING")


def pool_from(
    config: Config,
    base: Pool,
    jobs: Sequence[JobSpec],
    slots: int,
    cpus: int | None,
    tree: bool | None,
) -> Pool:
    """`base` with the config's slots, policy and transport."""
    classes, members = _slots(config, jobs, slots, cpus)
    features = base.features | frozenset(_features(config, classes))
    pool = replace(base, slot_classes=classes, slots=members, features=features)
    pool = with_central_manager(config, pool, tree)
    return replace(pool, collectors=min(pool.collectors, 2))


def with_central_manager(config: Config, base: Pool, tree: bool | None) -> Pool:
    """`base` with the config's collectors, transport and negotiator.

    A knob that the machine or its environment decides gets the value that lets more happen.
    """
    tree = bool(config.get("CONDOR_VIEW_HOST", COLLECTOR)) if tree is None else tree
    by_tcp = is_surely_on(config, "UPDATE_COLLECTOR_WITH_TCP", STARTD) and (
        not tree or is_surely_on(config, "UPDATE_VIEW_COLLECTOR_WITH_TCP", COLLECTOR)
    )
    fewest = 2 if "$ENV" in config.depends_on("COLLECTOR_HOST", NEGOTIATOR) else 1
    return replace(
        base,
        collectors=max(len(collectors(config)), fewest),
        tree=tree,
        updates=Updates.ORDERED if by_tcp else Updates.REORDERED,
        relays_claimed_private_ads=not config.release.has(changes.CLAIMED_PRIVATE_ADS_OPTIONAL)
        or may_be_on(config, "COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS", True, COLLECTOR),
        considers_preemption=may_be_on(config, "NEGOTIATOR_CONSIDER_PREEMPTION", True),
        considers_early_preemption=base.considers_early_preemption
        or may_be_on(config, "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", False),
        informs_startd=may_be_on(config, "NEGOTIATOR_INFORM_STARTD", False),
        claims_leftovers=may_be_on(config, "CLAIM_PARTITIONABLE_LEFTOVERS", True, "SCHEDD"),
    )


def may_be_on(config: Config, knob: str, default: bool, daemon: str = NEGOTIATOR) -> bool:
    return bool(config.depends_on(knob, daemon)) or config.boolean(knob, default, daemon)


def is_surely_on(config: Config, knob: str, daemon: str) -> bool:
    return not config.depends_on(knob, daemon) and config.boolean(knob, False, daemon)


def collectors(config: Config) -> set[str]:
    """Those that the negotiator queries."""
    return {name.lower() for name in config.items("COLLECTOR_HOST", NEGOTIATOR)}


def _slots(
    config: Config, jobs: Sequence[JobSpec], count: int, cpus: int | None
) -> tuple[tuple[SlotClass, ...], tuple[str, ...]]:
    """`count` static slots, or room for as many dynamic ones, or both if the config has both."""
    types = slot_layout(config)
    classes, members = [], []
    if static := [each.number for each in types if not each.partitionable]:
        classes.append(SlotPolicy(config, Layout.STATIC, static, jobs).slot_class())
        members += [Layout.STATIC.value] * count
    if whole := [each.number for each in types if each.partitionable]:
        smallest, largest = min(job.cpus for job in jobs), max(job.cpus for job in jobs)
        cpus = cpus or max(count * smallest, largest)
        if cpus // smallest > count:
            raise BadInput(
                f"{cpus} CPUs can be cut into {cpus // smallest} slots, not just {count}"
            )
        classes.append(SlotPolicy(config, Layout.PARTITIONABLE, whole, jobs).slot_class(cpus))
        classes.append(SlotPolicy(config, Layout.DYNAMIC, whole, jobs).slot_class())
        members += [Layout.PARTITIONABLE.value] + [Layout.DYNAMIC.value] * count
    return tuple(classes), tuple(members)


def _features(config: Config, classes: Sequence[SlotClass]) -> Iterator[Feature]:
    treatments = [each for slot_class in classes for each in slot_class.treats.values()]
    if any(each.retirement in (None, Retirement.PROTECTED) for each in treatments):
        yield Feature.REQUEST_TIMEOUT  # A request can be kept waiting that long.
    if "DEFRAG" in map(str.upper, config.items("DAEMON_LIST")):
        yield Feature.DRAIN
    if any(config.is_set(f"MASTER.DAEMON_SHUTDOWN{pace}") for pace in ("", "_FAST")):
        yield Feature.SHUTDOWN  # The master takes the startd with it.


def unmodelled_knobs(config: Config) -> tuple[str, ...]:
    """Knobs that are switched on and change the protocol in ways that the model leaves out."""
    return _in_force(config, _UNMODELLED)


def withholding_knobs(config: Config) -> tuple[str, ...]:
    """Knobs that may keep a slot or a job from ever being matched. Safety covers that."""
    return _in_force(config, _WITHHOLDING)


def _in_force(config: Config, knobs: re.Pattern[str]) -> tuple[str, ...]:
    found = {
        name
        for subsystem in (STARTD, NEGOTIATOR, COLLECTOR, "SCHEDD")
        for name in map(str.upper, config.names(subsystem))
        if knobs.fullmatch(name) and (config.get(name, subsystem) or "").lower() not in _idle(name)
    }
    return tuple(sorted(found))


def _idle(knob: str) -> tuple[str, ...]:
    """The values with which a knob has no effect."""
    return ("", "true", "1") if _USUALLY_TRUE.fullmatch(knob) else ("", "false", "0")


def remarks(config: Config, pool: Pool) -> Iterator[str]:
    """Where the pool that is checked is less than the config describes."""
    counts = [None if each.partitionable else each.count for each in slot_layout(config)]
    searched = sum(pool.slot_class(name).layout is not Layout.PARTITIONABLE for name in pool.slots)
    if None in counts or sum(filter(None, counts)) > searched:
        described = "any number of" if None in counts else sum(filter(None, counts))
        yield f"The config describes {described} slots; the bound used is {searched} (--slots)."
    if len(collectors(config)) > pool.collectors:
        yield (
            f"The config lists {len(collectors(config))} collectors; "
            f"the bound used is {pool.collectors} (--collectors)."
        )
    names = {name.upper() for each in (STARTD, NEGOTIATOR) for name in config.names(each)}
    if timers := sorted(name for name in names if _TIMERS.fullmatch(name) and "." not in name):
        yield f"Timers that the config sets, and that change no verdict: {', '.join(timers)}."
    if config.skipped:
        yield f"The config names files that are not here: {', '.join(config.skipped)}."
