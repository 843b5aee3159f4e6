"""Whether a job's periodic expressions, or its schedd's, may act on it while the pool settles."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product

from protocol_model.allocation.expressions import number_in
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.inputs.classad.decide import truth
from protocol_model.site.expression import UNDEFINED, Expression, reads
from protocol_model.site.jobs import SMALL_FILES, Job

OF_THE_JOB = ("PeriodicHold", "PeriodicRemove", "PeriodicVacate")

_NOW = 2_000_000_000
_IDLE, _RUNNING, _HELD = "1", "2", "5"
_QUEUED = ("qdate", "enteredcurrentstatus")
_STARTED = (
    *("jobstartdate", "jobcurrentstartdate", "jobcurrentstartexecutingdate"),
    *("lastmatchtime", "shadowbday"),
)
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


def gaps_in_limits(job: Job, system: Sequence[Expression], evicted: bool = False) -> Iterator[str]:
    """`system` are the schedd's SYSTEM_PERIODIC_HOLD and its like. A job that was `evicted` may
    have any history."""
    is_held = job.ad.get("jobstatus") == _HELD
    own = [
        Expression(name, f"MY.{name}", job.origins.get(name.lower()) or job.origin)
        for name in (["PeriodicRelease"] if is_held else OF_THE_JOB)
        if not job.lacks(name.lower()) and job.ad.get(name.lower(), "").lower() != "false"
    ]
    for test in (*own, *system):
        if test.doubt or _may_be_true(_by_the_clock(test.text), job, evicted):
            yield f"{test.origin}: {test.knob} may act on a job within {SOON // 60} minutes"


def assumptions(read: Collection[str]) -> list[str]:
    """`read` are the attributes that the periodic expressions read."""
    return [] if _USAGE.keys().isdisjoint(read) else ["no job uses more than it requested"]


def _may_be_true(test: str, job: Job, evicted: bool) -> bool:
    ad = {name: _by_the_clock(text) for name, text in job.ad.items()}
    absent = dict.fromkeys(reads([test], ad).attributes.keys() - job.open.keys(), UNDEFINED)
    small = SMALL_FILES | dict.fromkeys(_USAGE.keys() & job.open.keys(), "1")
    moments = _moments(job, absent | small | ad, evicted)
    return any(truth(test, my, absent) is not False for my in moments)


def _by_the_clock(text: str) -> str:
    return re.sub(r"(?i)\btime\(\s*\)", "CurrentTime", text)


def _moments(job: Job, queued: Mapping[str, str], evicted: bool) -> Iterator[dict[str, str]]:
    """The job's ad at the start and the end of a wait, and of a run with little and full usage."""
    is_held = queued.get("jobstatus") == _HELD
    changing = job.running.open.keys() - job.open.keys()
    kept = set(_USAGE) if evicted else {*_USAGE, *filter(_OF_EARLIER_RUNS.search, changing)}
    since_a_match = {name: text for name, text in queued.items() if name not in changing - kept}
    for age, status in product((0, SOON), [_HELD] if is_held else [_IDLE, _RUNNING]):
        now = dict.fromkeys(("currenttime", "servertime"), str(_NOW)) | {"jobstatus": status}
        now |= dict.fromkeys(_QUEUED, str(_NOW - age))
        if status != _RUNNING:
            yield {**(since_a_match if evicted and not is_held else queued), **now}
            continue
        now |= dict.fromkeys(_STARTED, str(_NOW - age))
        added = {"remotewallclocktime": age} | ({} if evicted else dict.fromkeys(_STARTS, 1))
        now |= {name: f"({queued.get(name, 0)} ?: 0) + {more}" for name, more in added.items()}
        yield since_a_match | now
        most = {name: number_in(queued, _USAGE[name]) for name in _USAGE.keys() & queued.keys()}
        rest = {name: text for name, text in since_a_match.items() if name not in most}
        yield rest | now | {name: str(int(n)) for name, n in most.items() if n is not None}
