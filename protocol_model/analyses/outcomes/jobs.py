"""A scenario's submit files, as submitters with batches of equal jobs."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from protocol_model.allocation import ads
from protocol_model.allocation.expressions import number_in
from protocol_model.allocation.pool import Ad, Batch, Submitter
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.classad.decide import decide
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.scenario import Phase
from protocol_model.site.description import AccessPoint, Site
from protocol_model.site.expression import reads
from protocol_model.site.jobs import SMALL_FILES, Job, read_jobs

ORDER = ("prejobprio1", "prejobprio2", "jobprio", "postjobprio1", "postjobprio2")
HELD = "5"
COUNTS_DEVICES = re.compile(r"(?i)countMatches\(MY\.Require(\w+), ?TARGET\.Available\w+\)")
"""As a stand-in, every device of a machine is taken to be of the kind that a job requires."""


class Queued(NamedTuple):
    job: Job
    ad: Ad
    submitter: str
    place: tuple[float, ...]
    """Its priorities, negated. (qmgmt.cpp: prio_compar)"""
    weight: int
    count: int  # type: ignore[assignment]
    phase: int
    schedd: str


def access_point(site: Site, schedd: str) -> AccessPoint:
    named = (each for each in site.access_points if each.schedd.name == schedd.upper())
    return next(named, site.access_points[0])


def read_queue(site: Site, phases: Sequence[Phase]) -> Iterator[Queued]:
    for number, phase in enumerate(phases, start=1):
        at = access_point(site, phase.schedd)
        made: dict[int, Queued] = {}
        for job in read_jobs(phase.submit, at.submit, at.schedd, phase.owner, site.daemons):
            if id(job.ad) not in made:
                made[id(job.ad)] = _queued(job, at, phase, number)
            yield made[id(job.ad)]._replace(count=job.count)


def _queued(job: Job, at: AccessPoint, phase: Phase, number: int) -> Queued:
    given = {name: text for name, text in job.ad.items() if not job.lacks(name)}
    ad = {
        **SMALL_FILES,
        "user": spell(f"{phase.owner}@{at.schedd.text('UID_DOMAIN') or ''}"),
        "filesystemdomain": spell(at.submit.text("FILESYSTEM_DOMAIN") or ""),
        **given,
    }
    ad |= _plain_requests(job, ad)
    ad["requirements"] = COUNTS_DEVICES.sub(r"TARGET.\1", ad.get("requirements", "true"))
    place = tuple(-(number_in(ad, name) or 0) if name in ad else 0 for name in ORDER)
    weight = ads.job_weight(ad, at.schedd.expression("SLOT_WEIGHT", "Cpus").valid().text)
    submitter = _submitter(job, ad, phase.owner)
    if not at.schedd.release.has(changes.NICE_USER_IS_A_GROUP) and number_in(ad, "NiceUser"):
        submitter = f"nice-user.{submitter.removeprefix('nice-user.')}"
    return Queued(job, ad, submitter, place, weight, job.count, number, phase.schedd)


def _plain_requests(job: Job, ad: Ad) -> dict[str, str]:
    """The requests that follow from the job's ad alone, if its files are small."""
    plain = {}
    for name, text in ad.items():
        if name.startswith("request") and not text.isdecimal():
            read = reads([text], ad)
            is_own = read.attributes.keys() <= {*ad, "memoryusage"} and "target" not in text.lower()
            is_open = read.impure or read.attributes.keys() & job.open.keys() - SMALL_FILES.keys()
            if is_own and not is_open and (amount := number_in(ad, text)) is not None:
                plain[name] = spell(int(amount) if amount.is_integer() else amount)
    return plain


def _submitter(job: Job, ad: Ad, owner: str) -> str:
    if "accountinggroup" not in ad and "accountinggroup" not in job.open:
        return owner
    name = decide("MY.AccountingGroup", ad, {})
    if not isinstance(name, str) or not re.fullmatch(r".+", name):
        origin = job.origins.get("accountinggroup") or job.origin
        cause = "AccountingGroup must be a fixed string in double quotes"
        raise BadInput(cause, *(origin.place if origin else ()))
    return name


def batch_jobs(
    queue: Sequence[Queued],
    read: Collection[str],
    phases: int,
    submitter: Callable[[str], Submitter],
) -> tuple[tuple[Submitter, ...], tuple[Batch, ...]]:
    """A schedd offers a submitter's jobs by falling priority, then in the order of submission."""
    by_submitter: dict[str, list[Queued]] = {}
    for queued in sorted(queue, key=lambda each: (each.submitter, each.schedd, each.place)):
        by_submitter.setdefault(queued.submitter, []).append(queued)

    def significant(queued: Queued) -> tuple[tuple[tuple[str, str], ...], int, str]:
        ad = tuple(sorted(item for item in queued.ad.items() if item[0] in read))
        return ad, queued.weight, queued.schedd

    submitters = tuple(map(submitter, by_submitter))
    autoclusters: dict[object, int] = {}
    batches: list[Batch] = []
    for each in submitters:
        for (ad, weight, schedd), equal in groupby(by_submitter[each.name], significant):
            added = [0] * (phases + 1)
            for queued in equal:
                added[queued.phase] += queued.count
            each.batches.append(len(batches))
            autocluster = autoclusters.setdefault(ad, len(autoclusters))
            submitted = tuple(accumulate(added))
            batches.append(Batch(each, dict(ad), autocluster, submitted, weight, schedd))
    return submitters, tuple(batches)
