"""A scenario's classes of job, as a site's schedds and startds make their ads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from protocol_model.analyses.pools.ads import Ads, Texts
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.account import Gap, Question, gaps
from protocol_model.site.description import Machine, Site
from protocol_model.site.jobs import Job, any_job
from protocol_model.spec.deadline import stop_if_late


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
                yield from _unlike_its_class(job, spec) if spec.is_known else ()


def _unlike_its_class(job: Job, spec: JobSpec) -> Iterator[Gap]:
    """The model takes a job's size and limits from the scenario, and not from its ad."""
    for name, key, stated in (
        ("RequestCpus", "cpus", spec.cpus),
        ("ConcurrencyLimits", "concurrency_limits", spec.concurrency_limits),
    ):
        origin = job.origins.get(name.lower())
        if origin and Ads(job.ad, {}).value(f"MY.{name}") != stated:
            sentence = f"A transform changes {name} of {spec.label}. Give the result as its {key}."
            yield Gap(name, origin, sentence)


def _versions(site: Site, machine: Machine, spec: JobSpec) -> Iterator[Job]:
    """From each access point, before and after the startd's own transforms."""
    given = [("Requirements", spec.requirements), *spec.ad.items()]
    if spec.concurrency_limits:
        given.insert(0, ("ConcurrencyLimits", spell(spec.concurrency_limits)))
    owner = [spec.user] if spec.is_known else []
    for point in site.access_points:
        stop_if_late()
        job = any_job(point.submit, point.schedd, given, *owner)
        yield from (job.running, job.at_startd(machine))
