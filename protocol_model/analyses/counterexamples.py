"""Pairs each violation with the trace that is stored for it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING

from protocol_model.analyses.pools import PoolOptions, Setup, set_up
from protocol_model.analyses.results import Result
from protocol_model.traces.file import AllocationTrace, ProtocolTrace, StoredTrace, steps_of
from protocol_model.traces.pool import StoredPool
from protocol_model.traces.queue import StoredQueue
from protocol_model.traces.settings import JobSettings, SiteSettings

if TYPE_CHECKING:
    from protocol_model.analyses.check import Checked
    from protocol_model.analyses.outcomes import Prediction
    from protocol_model.analyses.prove import Proved

RUN = "run"
"""In place of a property's name, for a trace that violates none."""


@dataclass(frozen=True)
class Finding:
    result: Result
    stored: StoredTrace | None = None
    """There is one if the result has a trace."""


def in_pool(setup: Setup, results: Iterable[Result]) -> list[Finding]:
    bugs = [variant.name for variant in setup.variants]
    pool, site = StoredPool.of(setup.pool), cache(lambda: _settings(setup))
    return [
        _finding(each, ProtocolTrace, pool=pool, site=each.trace and site(), bugs=bugs)
        for each in results
    ]


def _settings(setup: Setup) -> SiteSettings:
    """The default pool comes from no config, but one describes it."""
    names = set(setup.pool.jobs)
    if setup.site is None:
        from protocol_model.analyses.pools.from_site import DEFAULT_POOL_SETTINGS  # It is large.

        setup = set_up(PoolOptions(release=setup.pool.release, settings=DEFAULT_POOL_SETTINGS))
    assert setup.site
    jobs = (
        JobSettings(job_class=job.label, requirements=job.requirements, attributes=job.ad)
        for job in setup.jobs
        if job.label in names
    )
    return SiteSettings.of(setup.site, jobs)


def of_verdicts(judged: "Checked | Proved") -> list[Finding]:
    """A violation may be in a pool of its own."""
    if prediction := getattr(judged, "prediction", None):
        return of_prediction(prediction)
    return [in_pool(judged.setups.get(r.property, judged.setup), [r])[0] for r in judged.results]


def of_prediction(prediction: "Prediction") -> list[Finding]:
    bugs = [variant.name for variant in prediction.rules.variants]
    queue = StoredQueue.of(prediction.pool, prediction.rules.release)
    return [_finding(each, AllocationTrace, pool=queue, bugs=bugs) for each in prediction.results]


def _finding(result: Result, kind: type[StoredTrace], **fields: object) -> Finding:
    if (trace := result.trace) is None:
        return Finding(result)
    name = result.property if trace.failure else ""
    fields |= {"property": name, "steps": steps_of(trace), "loop": trace.loop}
    return Finding(result, kind.model_validate(fields))


def file_name(name: str) -> str:
    """The name itself if it is harmless; else its harmless part, kept apart by a digest."""
    if re.fullmatch(r"\w[\w.+-]{0,119}", name) and name.lower() not in ("index", "readme"):
        return name
    digest = sha256(name.encode(errors="replace")).hexdigest()[:8]
    return "-".join([*re.findall(r"\w+", name[:60], re.ASCII), digest])
