"""What a site and the options say of limits, of the schedds, and of jobs that fail."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from protocol_model.analyses.pools.switches import with_limit
from protocol_model.protocol.pool import Feature, Pool
from protocol_model.site import concurrency_limits
from protocol_model.site.account.conditions import strikes_idle_jobs, strikes_running_jobs
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site
from protocol_model.site.limits import system_releases

MOST_EXCEPTIONS = 5
"""A larger MAX_SHADOW_EXCEPTIONS only repeats the same steps."""


def with_schedds(site: Site, pool: Pool, *, has_own_jobs: bool) -> tuple[Pool, list[str]]:
    """The pool with the site's limits and job policies, and warnings on what was made smaller.

    Where schedds differ, or the machine decides a knob, it gets the value that lets more happen.
    """
    schedds = site.schedds
    exceptions = (each.integer("MAX_SHADOW_EXCEPTIONS", 2) for each in schedds)
    most = max(MOST_EXCEPTIONS if each is None else each for each in exceptions)
    pool = replace(
        pool,
        features=pool.features | frozenset(_periodic_policies(site)),
        max_jobs_running=_cap(schedds, len(pool.jobs)),
        max_shadow_exceptions=max(1, min(most, MOST_EXCEPTIONS)),
        recycling_considers_limits=all(
            each.flag("CLAIM_RECYCLING_CONSIDER_LIMITS", True) for each in schedds
        ),
    )
    if has_own_jobs:
        names = {name: None for job in pool.job_classes for name in job.limits}
        return replace(pool, concurrency_limits={n: _maximum(site, n) for n in names}), []
    return _with_tightest_limit(site, pool)


def _cap(schedds: Sequence[Daemon], jobs: int) -> int | None:
    """None for a default that the pool has too few jobs to reach. A proof has any number."""
    caps = [each.integer("MAX_JOBS_RUNNING", jobs) for each in schedds]
    cap = max(jobs if each is None else each for each in caps)
    is_chosen = any(each.is_set("MAX_JOBS_RUNNING") for each in schedds)
    return max(cap, 0) if cap < jobs or is_chosen else None


def _maximum(site: Site, limit: str) -> int:
    maxima = (concurrency_limits.maximum(each, limit) for each in site.negotiators)
    return max(max(0, math.floor(each)) for each in maxima)


def undecided_limits(site: Site, pool: Pool) -> Iterator[str]:
    for each, limit in product(site.negotiators, pool.concurrency_limits):
        if doubt := each.attribute(each.first_given(*concurrency_limits.knobs_for(limit))).doubt:
            yield f"{doubt}. Give it with --set."


def _with_tightest_limit(site: Site, pool: Pool) -> tuple[Pool, list[str]]:
    """Jobs that stand for anybody's may name any limit. A large one is cut down to their number."""
    names = [name for each in site.negotiators for name in concurrency_limits.named_by(each)]
    if not names:
        return pool, []
    name = min(names, key=lambda each: _maximum(site, each))
    given = _maximum(site, name)
    pool = with_limit(pool, name, given)
    used = pool.concurrency_limits[name]
    bound = f"; the bound used is {used}" if used < given else ""
    return pool, [
        f"Some of the jobs name the tightest concurrency limit, {name}, of {given}{bound}."
    ]


def _periodic_policies(site: Site) -> Iterator[Feature]:
    """A periodic expression does what the command does. To the protocol, a job that is removed is
    one that is held and never released."""
    daemons = [*site.schedds, *(each.shadow for each in site.access_points)]

    def may_strike(action: str) -> bool:
        return any(
            strikes(site, daemon, knob)
            for daemon in daemons
            for knob in (f"SYSTEM_PERIODIC_{action}", f"SYSTEM_PERIODIC_{action}_NAMES")
            if daemon.may_be_given(knob)
            for strikes in (strikes_running_jobs, strikes_idle_jobs)
        )

    if may_strike("HOLD"):
        yield Feature.CONDOR_HOLD
    elif may_strike("REMOVE"):
        yield Feature.CONDOR_RM
    if may_strike("VACATE"):
        yield Feature.CONDOR_VACATE_JOB
    if system_releases(site):
        yield Feature.PERIODIC_RELEASE
