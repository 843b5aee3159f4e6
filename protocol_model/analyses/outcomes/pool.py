"""From a scenario, its configs and its submit files to the pool that `outcomes` explores."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path

from protocol_model.allocation import ads
from protocol_model.allocation.expressions import Definitions
from protocol_model.allocation.pool import Knobs, Pool, Submitter
from protocol_model.analyses.outcomes.jobs import Queued, batch_jobs, read_queue
from protocol_model.analyses.outcomes.knobs import Settings, default_factor, read_groups, read_knobs
from protocol_model.analyses.outcomes.slots import Slots, count_slots, read_slots
from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.config import Config, read_config
from protocol_model.inputs.scenario import Machines, Scenario

LEAST_PRIORITY = 0.5
SURE_MEMORY_PER_CORE = 1024
"""In MB: what a machine is taken to have at least, where the config leaves it to be detected."""

_WIRE_SCALE = 2**31 - 1
_MATCHING = "Requirements + Rank + SlotWeight"
_ALSO_ASKED = (
    "RequestCpus + RequestMemory + ModifyRequestCpus + ModifyRequestMemory + WantClaiming"
    " + MaxJobRetirementTime + MachineMaxVacateTime + JobMaxVacateTime + KillSigTimeout"
    " + PREEMPT + SUSPEND + WANT_HOLD"
)
_ON_A_CLAIM = {"user", "accountinggroup"}


def read_pool(
    scenario: Scenario, release: Release, configs: Sequence[Path] = (), settings: Sequence[str] = ()
) -> Pool:
    """`configs` and `settings` come after the scenario's own."""
    if not scenario.phases:
        raise BadInput('no jobs: add a [[phase]] with submit = "FILE"', scenario.path)

    if scenario.pool:
        raise BadInput(
            "[pool] is for `check`; with [[phase]] the config describes the pool", scenario.path
        )

    def config_of(machines: Machines) -> Config:
        paths = [*scenario.configs, *machines.configs, *configs]
        return read_config(paths, [*scenario.settings, *machines.settings, *settings], release)

    config = config_of(Machines())
    doubts: list[str] = []
    notes = [str(each) for each in config.skipped]
    negotiator, schedd = (Settings(config, daemon, doubts) for daemon in ("NEGOTIATOR", "SCHEDD"))
    root = read_groups(negotiator, notes)
    knobs = read_knobs(negotiator, root)
    found: list[Slots] = []
    for number, machines in enumerate(scenario.machines, start=1):
        own = config_of(machines) if machines.configs or machines.settings else config
        prefix = f"machine {number}'s " if len(scenario.machines) > 1 else ""
        found += read_slots(Settings(own, "STARTD", doubts), machines.count, prefix)
    queue = read_queue(scenario.phases, schedd, knobs.domain)
    definitions = Definitions([*(slots.kind.ad for slots in found), *(each.ad for each in queue)])
    read = _read_by(definitions, [_MATCHING, _ALSO_ASKED, *knobs.expressions.values()])
    chosen = [text for knob, text in knobs.expressions.items() if knob not in knobs.at_default]
    by_id = "slotid" in _read_by(definitions, [_MATCHING, _ALSO_ASKED, *chosen])
    kinds, slots = count_slots(found, read, by_id)
    factors, real = map(_by_name, (scenario.priority_factors, scenario.real_priorities))

    def submitter(name: str) -> Submitter:
        group = root.assigned_to(name)
        factor = factors.get(name) or default_factor(negotiator, name, group)
        return Submitter(name, group, real.get(name, LEAST_PRIORITY) * factor)

    submitters, batches = batch_jobs(queue, read | _ON_A_CLAIM, len(scenario.phases), submitter)
    for daemon in (negotiator, schedd):
        daemon.doubt_the_unmodelled()
    doubts += _doubt_expressions(definitions, knobs) + _doubt_sizes(config, knobs, found, queue)
    texts = [*chosen, *(text for name in read for text in definitions.texts.get(name, ()))]
    if config.depends_on("UID_DOMAIN", "SCHEDD") and any(
        map(_names_a_domain, texts, repeat(knobs))
    ):
        doubts.append(
            "a policy names a user's domain, which is left to the machine: set UID_DOMAIN"
        )
    unused = {*factors, *real} - {each.name for each in submitters}
    notes += [f"{name} has a priority in the scenario, but no jobs" for name in sorted(unused)]
    caps_running = config.is_set("MAX_JOBS_RUNNING", "SCHEDD") and not schedd.is_default(
        "MAX_JOBS_RUNNING"
    )
    return Pool(
        knobs,
        root,
        kinds,
        slots,
        submitters,
        batches,
        phases=tuple(phase.submit.name for phase in scenario.phases),
        guessed=_guessed(queue),
        doubts=tuple(dict.fromkeys(doubts)),
        notes=tuple(notes),
        max_jobs_running=config.integer("MAX_JOBS_RUNNING", None, "SCHEDD")
        if caps_running
        else None,
    )


def _read_by(definitions: Definitions, expressions: Iterable[str | None]) -> set[str]:
    return {name for text in expressions if text for name in definitions.reads(text).attributes}


def _names_a_domain(text: str | None, knobs: Knobs) -> bool:
    return "@" in (text or "").replace(f'@{knobs.domain}"', "")


def _by_name(by_user: Mapping[str, float]) -> dict[str, float]:
    return {user.partition("@")[0]: as_stored(number) for user, number in by_user.items()}


def as_stored(number: float) -> float:
    """A number from condor_userprio, sent with 31 bits (Stream::put) and kept with six decimals.

    10000 becomes 9999.999997, and the last bit of a limit can decide a match.
    """
    fraction, exponent = math.frexp(number)
    return round(math.ldexp(int(fraction * _WIRE_SCALE) / _WIRE_SCALE, exponent), 6)


def _guessed(queue: Sequence[Queued]) -> dict[str, str]:
    guessed = dict.fromkeys(ads.CLOCKS, ads.CLOCK_CURE)
    guessed["kflops"] = "benchmarks are not modelled"
    if not all("ImageSize" in queued.jobs.ad for queued in queue):
        guessed["imagesize"] = "set +ImageSize in the submit files"
    return guessed


def _doubt_expressions(definitions: Definitions, knobs: Knobs) -> list[str]:
    """Expressions that are evaluated where the attributes that they read are not modelled."""
    injected, sort = (
        definitions.reads(_MATCHING).attributes,
        Definitions([]).reads(knobs.group_sort),
    )
    doubts = [
        f"START, RANK or a job's requirements or rank reads {injected[name]}, which only the"
        " negotiator's own expressions are given"
        for name in sorted(injected.keys() & (ads.INJECTED | ads.NEGOTIATED_IN | {"remotegroup"}))
    ]
    return doubts + [f"GROUP_SORT_EXPR calls {call}" for call in sort.impure.values()]


def _asks_much_memory(queued: Queued) -> bool:
    asked = queued.ad["requestmemory"]
    return not asked.isdecimal() or int(asked) > SURE_MEMORY_PER_CORE


def _may_preempt_dynamic_slots(slots: Slots, knobs: Knobs) -> bool:
    test = knobs.expressions["PREEMPTION_REQUIREMENTS"] or "true"
    has_rank = any(Definitions([]).reads(slots.kind.ad["rank"]))
    allowed = knobs.consider_preemption and (has_rank or test.lower() != "false")
    return slots.layout.partitionable and allowed


def _doubt_sizes(
    config: Config, knobs: Knobs, found: Sequence[Slots], queue: Sequence[Queued]
) -> list[str]:
    """Memory and disk are taken to be ample for small jobs, unless the config speaks of them."""
    asked = {name.lower() for queued in queue for name in queued.jobs.ad}
    written = [text for queued in queue for text in queued.jobs.ad.values()]
    written += [slots.kind.ad[name] for slots in found for name in ("start", "rank", "slotweight")]
    doubts = []
    reads_memory = any(map(_asks_much_memory, queue)) or any("memory" in t.lower() for t in written)
    if reads_memory and any(slots.layout.memory is None for slots in found):
        doubts.append("jobs or policy ask about memory, which is left to the machine: set MEMORY")
    if "requestdisk" in asked and config.is_set("DISK", "STARTD"):
        doubts.append("request_disk against a configured DISK is not modelled")
    sizes = {queued.ad.get("requestdisk") for queued in queue}
    if len(sizes) > 1 and any(_may_preempt_dynamic_slots(slots, knobs) for slots in found):
        doubts.append(
            "request_disk differs between jobs, and a dynamic slot's disk is not modelled"
        )
    total = sum(queued.jobs.count for queued in queue)
    for knob in ("MAX_JOBS_SUBMITTED", "MAX_JOBS_PER_OWNER", "MAX_JOBS_PER_SUBMISSION"):
        if config.is_set(knob, "SCHEDD") and config.integer(knob, total, "SCHEDD") < total:
            doubts.append(str(config.error(knob, "may refuse some of these jobs", "SCHEDD")))
    return doubts
