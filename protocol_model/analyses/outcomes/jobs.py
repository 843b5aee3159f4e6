"""A scenario's submit files, as submitters with batches of equal jobs."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from protocol_model.allocation import ads
from protocol_model.allocation.pool import Ad, Batch, Submitter
from protocol_model.analyses.outcomes.knobs import Settings
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.inputs.classad.decide import decide
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.scenario import Phase
from protocol_model.inputs.submit import Jobs, read_submit

_NOT_HONOURED = re.compile(
    r"""(?ix)concurrencylimits|(pre|post)jobprio[12]|periodic(hold|remove|vacate)|jobstatus
    |(min|max)hosts|deferraltime|cron(minute|hour|dayof\w+|month)|ocu(wanted|willing)|wantmatching
    |allowed\w+duration|wantparallelscheduling|request(?!(cpus|memory|disk)$)\w+"""
)


class Queued(NamedTuple):
    submitter: str
    priority: int
    ad: Ad
    phase: int
    jobs: Jobs


def read_queue(phases: Sequence[Phase], schedd: Settings, domain: str) -> list[Queued]:
    defaults = dict(ads.JOB)
    for resource, default in (("cpus", "1"), ("memory", "128")):
        knob = f"JOB_DEFAULT_REQUEST{resource.upper()}"
        given = not schedd.is_default(knob) and schedd.expression(knob)
        defaults[f"request{resource}"] = given or default
    queue = (
        _queued(jobs, defaults | {"user": spell(f"{phase.owner}@{domain}")}, number, phase.owner)
        for number, phase in enumerate(phases, start=1)
        for jobs in read_submit(phase.submit, phase.owner)
    )
    return [_as_nice_as(schedd.config.release, queued) for queued in queue]


def _as_nice_as(release: Release, queued: Queued) -> Queued:
    """By 9.0 a nice user is just an accounting group. Before, it was an attribute and a prefix."""
    if release.has(changes.NICE_USER_IS_A_GROUP):
        return queued._replace(ad={n: text for n, text in queued.ad.items() if n != "niceuser"})
    if queued.ad["niceuser"].lower() == "true":
        return queued._replace(submitter=f"nice-user.{queued.submitter.removeprefix('nice-user.')}")
    return queued


def _queued(jobs: Jobs, defaults: Ad, phase: int, owner: str) -> Queued:
    def refusal(feature: str) -> BadInput:
        return BadInput(f"outcomes cannot honour {feature}", jobs.file, jobs.line)

    for command, line in jobs.unmodelled:
        raise line.fault(f"outcomes cannot honour {command}")
    for name, text in jobs.ad.items():
        if _NOT_HONOURED.fullmatch(name) and text.lower() not in ("0", "false", "undefined"):
            raise refusal(name)
    ad = {**defaults, **{name.lower(): text for name, text in jobs.ad.items()}}
    if ad["jobuniverse"] != "5":
        raise refusal("JobUniverse")
    if ad.get("accountinggroup") == "undefined":
        del ad["accountinggroup"]
    submitter = decide(ad["accountinggroup"], ad, {}) if "accountinggroup" in ad else owner
    if not isinstance(submitter, str) or not submitter:
        raise refusal("an AccountingGroup that is no fixed string in double quotes")
    if not re.fullmatch(r"[+-]?\d{1,18}", ad["jobprio"]):
        raise refusal("a priority that is no whole number")
    if ad["niceuser"].lower() == "true" and "accountinggroup" not in ad:
        raise refusal("+NiceUser; write nice_user = True")
    return Queued(submitter, int(ad["jobprio"]), ad, phase, jobs)


def batch_jobs(
    queue: Sequence[Queued],
    read: Collection[str],
    phases: int,
    submitter: Callable[[str], Submitter],
) -> tuple[tuple[Submitter, ...], tuple[Batch, ...]]:
    """The schedd offers a submitter's jobs by falling priority, then in the order of submission."""
    by_submitter: dict[str, list[Queued]] = {}
    for queued in sorted(queue, key=lambda queued: (queued.submitter, -queued.priority)):
        by_submitter.setdefault(queued.submitter, []).append(queued)

    def significant(queued: Queued) -> tuple[tuple[str, str], ...]:
        return tuple(sorted(item for item in queued.ad.items() if item[0] in read))

    submitters = tuple(map(submitter, by_submitter))
    autoclusters: dict[object, int] = {}
    batches: list[Batch] = []
    for each in submitters:
        for ad, equal in groupby(by_submitter[each.name], significant):
            added = [0] * (phases + 1)
            for queued in equal:
                added[queued.phase] += queued.jobs.count
            each.batches.append(len(batches))
            autocluster = autoclusters.setdefault(ad, len(autoclusters))
            batches.append(Batch(each, dict(ad), autocluster, tuple(accumulate(added))))
    return submitters, tuple(batches)
