"""Whether a limit of a job's, its schedd's or its slot's may act on it while the pool settles."""

import re
from collections.abc import Iterable, Iterator, Sequence

from protocol_model.analyses.outcomes.clock import at_time
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.analyses.pools.ads import Ads, SlotAds
from protocol_model.inputs.classad.syntax import spell
from protocol_model.protocol.vocabulary import Layout
from protocol_model.site.expression import UNDEFINED, Expression, certain, reads
from protocol_model.site.jobs import SMALL_FILES, Job
from protocol_model.site.limits import OF_THE_JOB
from protocol_model.site.slots import SlotKind

OWN = {name: form.format(f"MY.{name}") for name, (_, form) in OF_THE_JOB.items()}
"""The test that goes with each attribute by which a job limits itself."""
ASSUMED = "no job uses more than it requested, or runs long enough to meet a limit"

_FITS = " && ".join(f"(TARGET.Request{name} > MY.{name}) =!= true" for name in ("Memory", "Disk"))
_NOW = 2_000_000_000
_IDLE, _RUNNING, _HELD = "1", "2", "5"
_QUEUED = ("qdate", "enteredcurrentstatus")
_STARTED = (
    *("jobstartdate", "jobcurrentstartdate", "jobcurrentstartexecutingdate"),
    *("lastmatchtime", "shadowbday"),
)
_WALL_CLOCK = "remotewallclocktime"
_STARTS = ("numjobstarts", "numshadowstarts", "jobruncount", "numjobmatches")
_IN_KB = ("residentsetsize", "residentsetsize_raw", "imagesize", "imagesize_raw")
_USAGE = {
    "memoryusage": "RequestMemory",
    **dict.fromkeys(_IN_KB, "RequestMemory * 1024"),
    **dict.fromkeys(("diskusage", "diskusage_raw"), "RequestDisk"),
    "cpususage": "RequestCpus",
    **dict.fromkeys(("remoteusercpu", "remotesyscpu"), f"RequestCpus * {SOON}"),
}
"""The most that a job uses, if it stays within what it requested."""
REQUESTS = {"requestmemory", "requestdisk", "requestcpus"}
OF_THE_MOMENT = {"currenttime", *_QUEUED, *_STARTED, *_USAGE}
"""These are tried at values of their own, so jobs that differ only in them are alike."""
_OF_EARLIER_RUNS = re.compile(
    "^last(?!joblease)|hold|release|exit|vacate|suspen|exception|reconnect|restarts|committed"
    "|ckpt|checkpoint|completion|cooldown|reason"
)


def limits_of(job: Job, system: Sequence[Expression]) -> list[Expression]:
    """`system` are the schedd's SYSTEM_PERIODIC_HOLD and its like."""
    is_held = job.ad.get("jobstatus") == _HELD
    tests = {"PeriodicRelease": "PeriodicRelease"} if is_held else OWN
    own = (
        Expression(name, text, job.origins.get(name.lower()) or job.origin)
        for name, text in tests.items()
        if not job.lacks(name.lower()) and job.ad.get(name.lower(), "").lower() != "false"
    )
    return [*own, *(() if is_held else system)]


def gaps_in_limits(job: Job, system: Sequence[Expression], evicted: bool = False) -> Iterator[str]:
    """A job that was `evicted` may have any history."""
    for test in limits_of(job, system):
        text = at_time(test.text, _NOW)
        ads = (Ads(my, dict.fromkeys(my, UNDEFINED)) for my in _moments(job, text, evicted))
        if test.doubt or any(each.truth(text) is not False for each in ads):
            yield f"{test.origin}: {test.knob} may act on a job within {SOON // 60} minutes"


def spares(slot: SlotKind, policy: Expression, jobs: Iterable[Job]) -> bool:
    """Whether PREEMPT or its like is false of these jobs, as the startd sees them, for a while."""
    if policy.doubt:
        return False
    test = f"{_FITS} ? ({at_time(policy.text, _NOW)}) : false"
    layout = Layout.DYNAMIC if slot.type.partitionable else Layout.STATIC
    read = " + ".join(reads([test], certain(slot.running_ad)).attributes)
    for ad in (each for job in jobs for each in _moments(job, read, evicted=True)):
        if ad["jobstatus"] == _RUNNING:
            began, my = "TARGET.JobCurrentStartDate", SlotAds(slot, layout, []).running(ad).my
            since = ("jobstart", "enteredcurrentstate", "enteredcurrentactivity")
            clocks = dict.fromkeys(since, began)
            clocks |= {"totaljobruntime": f"{_NOW} - {began}"}
            my = {name: at_time(text, _NOW) for name, text in my.items()} | clocks
            if Ads(my, ad).truth(test) is not False:
                return False
    return True


def _moments(job: Job, test: str, evicted: bool) -> Iterator[dict[str, str]]:
    """The job's ad at any time in a wait, and in a run, before its usage is reported and after."""
    ad = {name: at_time(text, _NOW) for name, text in job.ad.items()}
    read, running = reads([test, *REQUESTS], ad).attributes.keys(), job.running
    absent = read - (job.open.keys() - _USAGE.keys())
    queued = dict.fromkeys(sorted(absent), UNDEFINED) | SMALL_FILES | ad
    queued |= _numbers(queued, {name: name for name in REQUESTS})
    is_held = queued.get("jobstatus") == _HELD
    changing = {name for name in read if name not in running.ad and not running.lacks(name)}
    changing -= job.open.keys()
    kept = set(_USAGE) if evicted else {*_USAGE, *filter(_OF_EARLIER_RUNS.search, changing)}
    since_a_match = {name: text for name, text in queued.items() if name not in changing - kept}
    age = _any_up_to(SOON, "age", "isInteger")
    for status in [_HELD] if is_held else [_IDLE, _RUNNING]:
        now = {"servertime": str(_NOW), "jobstatus": status}
        now |= dict.fromkeys(_QUEUED, f"{_NOW} - {age}")
        if is_held or (status == _IDLE and not evicted):
            yield queued | now
            continue
        now |= dict.fromkeys(_STARTED, f"{_NOW} - {age}")
        added = {_WALL_CLOCK: SOON} | ({} if evicted else dict.fromkeys(_STARTS, 1))
        now |= {name: f"({queued.get(name, 0)} ?: 0) + {more}" for name, more in added.items()}
        for name, most in _numbers(queued, {_WALL_CLOCK: now[_WALL_CLOCK]}).items():
            now[name] = _any_up_to(most, name, "isReal")
        yield since_a_match | now
        rest = {name: text for name, text in since_a_match.items() if name not in _USAGE}
        full = _numbers(queued, {name: _USAGE[name] for name in sorted(_USAGE.keys() & read)})
        kinds = {name: "isReal" if "cpu" in name else "isInteger" for name in full}
        yield rest | now | {name: _any_up_to(full[name], name, kinds[name]) for name in full}


def _any_up_to(most: object, what: str, is_of_kind: str) -> str:
    """It reads an attribute that no ad gives, and that may thus have any value."""
    free = f"MY.any_{what}"
    return f"({is_of_kind}({free}) && {free} >= 0 && {free} <= {most} ? {free} : {most})"


def _numbers(ad: dict[str, str], texts: dict[str, str]) -> dict[str, str]:
    """Those of the texts that come to a number in this ad alone, as that."""
    alone = Ads(ad, dict.fromkeys(ad, UNDEFINED))
    values = {name: alone.value(text) for name, text in texts.items()}
    return {name: spell(n) for name, n in values.items() if isinstance(n, int | float)}
