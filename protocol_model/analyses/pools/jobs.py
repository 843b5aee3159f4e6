"""A scenario's classes of job, as a site's schedds and startds make their ads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from protocol_model.analyses.pools.ads import Texts
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.site.account import Gap, Question, gaps
from protocol_model.site.description import Machine, Site
from protocol_model.site.jobs import Job, any_job


class JobAds(NamedTuple):
    """A class of jobs, with each ad that a machine may see of it."""

    spec: JobSpec
    ads: Sequence[Texts]


def job_ads(site: Site, machine: Machine, spec: JobSpec) -> JobAds:
    ads = [job.ad for job in _versions(site, machine, spec)]
    return JobAds(spec, [ad for place, ad in enumerate(ads) if ad not in ads[:place]])


def gaps_with_jobs(site: Site, specs: Sequence[JobSpec], question: Question) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, (*gaps(site, question), *_gaps(site, specs, question)))))


def _gaps(site: Site, specs: Sequence[JobSpec], question: Question) -> Iterator[Gap]:
    for machine in site.machines:
        for spec in specs:
            for job in _versions(site, machine, spec):
                yield from job.gaps(question)


def _versions(site: Site, machine: Machine, spec: JobSpec) -> Iterator[Job]:
    """From each access point, before and after the startd's own transforms."""
    given = [("Requirements", spec.requirements), *spec.ad.items()]
    owner = [spec.user] if spec.is_known else []
    for point in site.access_points:
        job = any_job(point.submit, point.schedd, given, *owner)
        yield from (job.running, job.at_startd(machine))
