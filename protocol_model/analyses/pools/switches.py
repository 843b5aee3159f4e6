"""What `--with` means for the features that need a number or a choice of jobs."""

from dataclasses import replace

from protocol_model.protocol.pool import Feature, Pool
from protocol_model.protocol.vocabulary import Failure


def with_defaults(pool: Pool) -> Pool:
    """Whatever the config or the scenario has said of such a feature stands."""
    if Feature.CONCURRENCY_LIMIT in pool.features and not pool.concurrency_limits:
        pool = with_limit(pool, "license", 1)
    is_capped = pool.max_jobs_running is not None and pool.max_jobs_running < len(pool.jobs)
    if Feature.MAX_JOBS_RUNNING in pool.features and not is_capped:
        pool = replace(pool, max_jobs_running=1)
    if Feature.JOB_FAILURE in pool.features and not any(job.fails for job in pool.job_classes):
        classes = tuple(replace(job, fails=tuple(Failure)) for job in pool.job_classes)
        pool = replace(pool, job_classes=classes)
    return pool


def with_limit(pool: Pool, name: str, maximum: int) -> Pool:
    """The first and the last kind of job name the limit, which leaves no room for all of them."""
    ends = {pool.job_classes[0].name, pool.job_classes[-1].name}
    classes = tuple(
        replace(job, limits={name: 1}) if job.name in ends else job for job in pool.job_classes
    )
    all_but_one = max(1, sum(job in ends for job in pool.jobs) - 1)
    return replace(pool, job_classes=classes, concurrency_limits={name: min(maximum, all_but_one)})
