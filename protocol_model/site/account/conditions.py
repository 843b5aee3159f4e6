"""What a row's `when` can name. Each docstring ends the sentence "It matters only if ..."."""

from collections.abc import Callable
from ctypes import c_float
from itertools import product

from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Literal, walk
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site

Condition = Callable[[Site, Daemon, str], bool]
"""Of the site, the daemon that reads the knob, and the knob."""

_IDLE, _RUNNING, _SUSPENDED = 1, 2, 7
_STARTED = ("STARTD", "SCHEDD", "NEGOTIATOR", "COLLECTOR")


def partitionable(site: Site, daemon: Daemon, knob: str) -> bool:
    """there is a partitionable slot"""
    own = [slot for slot in site.slots if slot.startd is daemon]
    return any(slot.type.partitionable for slot in own or site.slots)


def merges_slots(site: Site, daemon: Daemon, knob: str) -> bool:
    """ALLOW_PSLOT_PREEMPTION is on"""
    return any(each.may_be_on("ALLOW_PSLOT_PREEMPTION", False) for each in site.negotiators)


def has_few_claims(site: Site, daemon: Daemon, knob: str) -> bool:
    """a slot with a consumption policy has more cores than that"""
    own = (s for s in site.slots if s.startd is daemon and s.has_consumption_policy is not False)
    return any(not each.type.cpus or (daemon.number(knob, 0) or 0) < each.type.cpus for each in own)


def has_consumption_policy(site: Site, daemon: Daemon, knob: str) -> bool:
    """a slot has a consumption policy"""
    return any(slot.has_consumption_policy is not False for slot in site.slots)


def overflows_the_lease(site: Site, daemon: Daemon, knob: str) -> bool:
    """MAX_CLAIM_ALIVES_MISSED times ALIVE_INTERVAL is too large for 32 bits"""
    try:
        missed = (each.startd.number("MAX_CLAIM_ALIVES_MISSED", 6) or 0 for each in site.machines)
        intervals = (each.number("ALIVE_INTERVAL", 300) or 0 for each in site.schedds)
        return max(missed) * max(intervals) >= 2**31
    except BadInput:
        return True


def hibernates(site: Site, daemon: Daemon, knob: str) -> bool:
    """HIBERNATE_CHECK_INTERVAL is not 0"""
    interval = "HIBERNATE_CHECK_INTERVAL"
    return bool(daemon.depends_on(interval)) or daemon.text(interval) not in (None, "0")


def relays(site: Site, daemon: Daemon, knob: str) -> bool:
    """the collector has a CONDOR_VIEW_HOST"""
    return daemon in site.relays


def advertised(site: Site, daemon: Daemon, knob: str) -> bool:
    """STARTD_ATTRS lists it"""
    lists = (name for name in daemon.knobs if name.upper().endswith(("_ATTRS", "_EXPRS")))
    return knob.upper().rpartition("_")[2] in map(str.upper, daemon.items(*lists))


def strikes_running_jobs(site: Site, daemon: Daemon, knob: str) -> bool:
    """it, or an expression that it names, can be true of a running job"""
    return _strikes(daemon, knob, _RUNNING, _SUSPENDED)


def strikes_idle_jobs(site: Site, daemon: Daemon, knob: str) -> bool:
    """it, or an expression that it names, can be true of an idle job"""
    return _strikes(daemon, knob, _IDLE)


def differs_from_execution_points(site: Site, daemon: Daemon, knob: str) -> bool:
    """no execution point has the same value, in which case it is judged there"""
    is_master = daemon.subsystem == "MASTER"
    theirs = (each.master if is_master else each.startd for each in site.machines)
    return all(each.text(knob) != daemon.text(knob) for each in theirs)


def shorter_than_updates(site: Site, daemon: Daemon, knob: str) -> bool:
    """it is no longer than a startd's UPDATE_INTERVAL"""
    try:
        lifetime = daemon.number(knob, 0) or 0
        intervals = [
            each.startd.config.number("UPDATE_INTERVAL", 300, each.startd.name)
            for each in site.machines
        ]
    except BadInput:
        return True
    return lifetime <= max(intervals)


def undecided(site: Site, daemon: Daemon, knob: str) -> bool:
    """the machine or its environment decides its value"""
    return bool(daemon.depends_on(knob))


def never_true(site: Site, daemon: Daemon, knob: str) -> bool:
    """it can never be true, or is 0"""
    test = daemon.attribute(knob)
    return not test.doubt and truth(test.text, {}, {}) is False


def starts_a_daemon(site: Site, daemon: Daemon, knob: str) -> bool:
    """it is for a startd, a schedd, a negotiator or a collector"""
    names = {each.name for each in site.daemons if each.subsystem in _STARTED}
    entry = knob.upper().removesuffix("_ARGS")
    return entry in names or not names.isdisjoint(map(str.upper, daemon.items(knob)))


def rounded_to_float(site: Site, daemon: Daemon, knob: str) -> bool:
    """the release is older than 10.0.2 or 10.3, and it has a number that a C float cannot hold"""
    if site.release.has(changes.RANK_IS_A_DOUBLE) or (rank := daemon.attribute(knob)).doubt:
        return False
    written = (each.value for each in walk(parse(rank.text)) if isinstance(each, Literal))
    numbers = (
        each for each in (decide(rank.text, {}, {}), *written) if isinstance(each, int | float)
    )
    return any(c_float(each).value != each for each in numbers)


def _strikes(daemon: Daemon, knob: str, *statuses: int) -> bool:
    base = knob.upper().removesuffix("_NAMES")
    knobs = [knob] if base == knob.upper() else [f"{base}_{tag}" for tag in daemon.items(knob)]
    return any(
        each.doubt or truth(each.text, {"JobStatus": str(status)}, {}) is not False
        for each, status in product(map(daemon.attribute, knobs), statuses)
    )


CONDITIONS: dict[str, Condition] = {
    condition.__name__: condition
    for condition in (
        partitionable,
        merges_slots,
        has_few_claims,
        has_consumption_policy,
        overflows_the_lease,
        hibernates,
        relays,
        advertised,
        strikes_running_jobs,
        strikes_idle_jobs,
        differs_from_execution_points,
        shorter_than_updates,
        undecided,
        never_true,
        starts_a_daemon,
        rounded_to_float,
    )
}
