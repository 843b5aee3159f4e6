"""What ends a run apart from the startd's state machine, as ClassAd text.

These are the vacate and hold codes (condor_holdcodes.h) that a config or a submit file brings
about by itself. The other codes stand for the startd's own policy, a command or a failure.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.inputs.config import Origin
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import AccessPoint, Machine, Site
from protocol_model.site.expression import Expression, composed
from protocol_model.site.slots import SlotKind


class Fate(StrEnum):
    REQUEUED = "requeued"
    HELD = "held"
    REMOVED = "removed"
    SUSPENDED = "suspended"


@dataclass(frozen=True)
class Limit:
    setting: Expression
    """As it was written."""
    fate: Fate
    form: str = "{0}"
    """What is true when it strikes, with the setting as {0}."""

    @property
    def test(self) -> Expression:
        return composed(self.form, self.setting)

    @property
    def flaw(self) -> "Flaw | None":
        """It counts all the same, as it is meant to strike and a later release may make it."""
        knob = self.setting.knob.upper()
        return next((flaw for name, flaw in _FLAWS.items() if knob.startswith(name)), None)


class Flaw(NamedTuple):
    """Why HTCondor may never enforce a limit. (user_job_policy.cpp)"""

    sentence: str
    fix: str


_FLAWS = {
    "SYSTEM_PERIODIC_VACATE": Flaw(
        "HTCondor, up to 25.13 at least, reads it but never evaluates it.",
        "Have a job transform set PeriodicVacate.",
    ),
    "ALLOWEDEXECUTEDURATION": Flaw(
        "HTCondor does not enforce it on a job that executes in the second that its shadow starts.",
        "Set allowed_job_duration as well.",
    ),
}


_PERIODIC = {"Hold": Fate.HELD, "Remove": Fate.REMOVED, "Vacate": Fate.REQUEUED}
_RUN = "time() - MY.JobCurrentStartDate"
OF_THE_JOB = {
    **{f"Periodic{verb}": (fate, "{0}") for verb, fate in _PERIODIC.items()},
    "TimerRemove": (Fate.REMOVED, "{0} >= 0 && {0} < time()"),
    "AllowedJobDuration": (Fate.HELD, f"{_RUN} >= int({{0}})"),
    "AllowedExecuteDuration": (Fate.HELD, f"{_RUN} > {{0}}"),
}
"""The attributes by which a job limits itself, each with its fate and form. MY is the job's ad."""

_SLEEP_STATES = "S1 1 standby sleep S2 2 S3 3 ram mem suspend S4 4 disk hibernate S5 5 shutdown off"
_SCHEDULES = ("graceful", "quick", "fast")
SCHEDULE_KNOBS = ("DEFRAG_DRAINING_SCHEDULE", "DEFRAG_SCHEDULE")
"""condor_defrag reads the first. Its manual names the second."""


def system_policy(daemon: Daemon, verb: str) -> list[Expression]:
    """SYSTEM_PERIODIC_HOLD or its like, and those that its _NAMES list. (user_job_policy.cpp)"""
    base = f"SYSTEM_PERIODIC_{verb.upper()}"
    tags = (tag for tag in daemon.items(f"{base}_NAMES") if tag.upper() != "NAMES")
    knobs = filter(daemon.may_be_given, (*(f"{base}_{tag}" for tag in tags), base))
    return list(map(daemon.expression, knobs))


def system_periodic(access_point: AccessPoint) -> list[Limit]:
    """The schedd and the shadow both evaluate these in the job's ad."""
    found = (
        Limit(each, fate)
        for daemon in (access_point.schedd, access_point.shadow)
        for verb, fate in _PERIODIC.items()
        for each in system_policy(daemon, verb)
    )
    return list(dict.fromkeys(found))


def system_releases(site: Site) -> dict[str, str]:
    """By their knobs, the tests by which the schedds may release a held job. One that the config
    does not decide is true."""
    tests = {}
    for schedd in site.schedds:
        if schedd.depends_on(names := "SYSTEM_PERIODIC_RELEASE_NAMES"):
            tests[names] = "true"
        for each in system_policy(schedd, "release"):
            if each.doubt or each.text.lower() not in ("false", "0"):
                tests[each.knob] = "true" if each.doubt else each.text
    return tests


def graceful_timeout(startd: Daemon, by_master: bool = True) -> int:
    """The master's counts too if it may have begun the shutdown. One that the config leaves open
    counts as 0."""
    daemons = (startd, Daemon(startd.config, "MASTER", "MASTER")) if by_master else (startd,)
    return min(each.integer("SHUTDOWN_GRACEFUL_TIMEOUT", 1800) or 0 for each in daemons)


def of_the_starter(machine: Machine) -> Iterator[Limit]:
    """Those that are off by default. MY is the slot's ad. (vanilla_proc.cpp, os_proc.cpp)"""
    starter, policy = machine.starter, "CGROUP_MEMORY_LIMIT_POLICY"
    is_custom = starter.text(policy) == "custom" or starter.depends_on(policy)
    if is_custom and starter.may_be_given(knob := "CGROUP_HARD_MEMORY_LIMIT_EXPR"):
        yield Limit(starter.expression(knob), Fate.HELD, "{0} > 0 && TARGET.MemoryUsage > {0}")
    if starter.depends_on(knob := "STARTER_RLIMIT_AS") or starter.text(knob) not in (None, "0"):
        # The job is refused more address space, of which it may want any amount, and so exits.
        yield Limit(starter.expression(knob), Fate.REMOVED, "{0} > 0")
    if machine.startd.may_be_on(knob := "STARTD_ENFORCE_DISK_LIMITS", False):
        # A thick volume counts as full a little early. (starter.cpp: CheckLVUsage)
        share = "" if machine.startd.flag("LVM_USE_THIN_PROVISIONING", True) else "0.98 * "
        full = Expression(knob, f"TARGET.DiskUsage > {share}MY.Disk", machine.startd.origin(knob))
        yield Limit(full, Fate.HELD)


def enforces_memory(machine: Machine) -> bool:
    """Whether the starter holds a job that outgrows its slot, where it can use cgroups."""
    return machine.starter.text("CGROUP_MEMORY_LIMIT_POLICY") == "hard"


def hibernation(slot: SlotKind) -> Limit | None:
    """The machine sleeps if this is true in the ad of each slot. (ResMgr.cpp: allHibernating)"""
    setting, interval = slot.running_ad["hibernate"], "HIBERNATE_CHECK_INTERVAL"
    if not setting.origin or (seconds := slot.startd.integer(interval, 0)) == 0:
        return None
    named = " || ".join(f'{{0}} == "{state}"' for state in _SLEEP_STATES.split())
    return Limit(setting, Fate.REQUEUED, named) if seconds is None or seconds > 0 else None


@dataclass(frozen=True)
class Defrag:
    """A condor_defrag that drains machines. (defrag.cpp: poll)"""

    setting: Expression
    """The schedule, if that is set to be harsh, and else the rate."""
    schedule: str
    requirements: Expression
    asks_every_slot: bool
    """If not, `requirements` are asked only of partitionable slots."""
    start: Expression | None
    """None leaves it to the startd."""


def defrag(daemon: Daemon) -> Defrag | None:
    """Of the two knobs for its schedule the harsher counts, as either may be meant."""
    rate = "DEFRAG_DRAINING_MACHINES_PER_HOUR"
    if daemon.number(rate, 0) == 0:
        return None
    most = (
        daemon.integer(f"DEFRAG_MAX_{n}", -1) for n in ("CONCURRENT_DRAINING", "WHOLE_MACHINES")
    )
    interval = daemon.integer("DEFRAG_INTERVAL", 600)
    if 0 in most or (interval is not None and interval <= 0):
        return None
    knob = max(SCHEDULE_KNOBS, key=lambda each: _SCHEDULES.index(schedule(daemon, each)))
    named = rate if schedule(daemon, knob) == _SCHEDULES[0] else knob
    start = "DEFRAG_DRAINING_START_EXPR"
    spares_static = daemon.release.has(changes.DEFRAG_SPARES_STATIC_SLOTS)
    return Defrag(
        Expression(named, daemon.text(named) or "", daemon.origin(named)),
        schedule(daemon, knob),
        daemon.expression("DEFRAG_REQUIREMENTS", "true"),
        not spares_static and daemon.origin("DEFRAG_REQUIREMENTS") is not None,
        start_while_draining(daemon, start) if daemon.may_be_given(start) else None,
    )


def schedule(daemon: Daemon, knob: str) -> str:
    """One that the config leaves open is taken to be the harshest."""
    given = (daemon.text(knob) or _SCHEDULES[0]).lower()
    if daemon.depends_on(knob):
        return _SCHEDULES[-1]
    if given not in _SCHEDULES:
        raise daemon.error(knob, f"must be one of {', '.join(_SCHEDULES)}")
    return given


def start_while_draining(daemon: Daemon, knob: str) -> Expression:
    """A job that this admits loses its retirement as soon as the machine's older jobs are gone.
    (ResMgr.cpp: checkForDrainCompletion)"""
    given = daemon.expression(knob, "false")
    return given if daemon.release.has(changes.DRAIN_START) else replace(given, text="false")


def own_limits(
    attribute: str, text: str | None, origin: Origin | None, release: Release
) -> Iterator[Limit]:
    """`text` is None where the job may have any value for it."""
    fate, form = OF_THE_JOB[attribute]
    if attribute.endswith("Duration") and not release.has(changes.LONG_DURATIONS):
        form = form.replace("{0}", "c_int({0})")
    setting = Expression(attribute, text or f"MY.{attribute}", origin)
    yield Limit(setting, fate, form)
    if attribute.startswith("Periodic") and not release.has(changes.UNDEFINED_POLICY_IS_FALSE):
        yield Limit(setting, Fate.HELD, "!(isBoolean({0}) || isInteger({0}) || isReal({0}))")
