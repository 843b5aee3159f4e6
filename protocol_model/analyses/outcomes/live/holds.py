"""The held jobs that may be released with nobody acting."""

from collections.abc import Iterator

from protocol_model.analyses.outcomes.clock import may_pass
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.site.description import Site
from protocol_model.site.limits import system_releases
from protocol_model.site.snapshot import Snapshot
from protocol_model.site.snapshot.columns import Columns, Part, Projection, items_of
from protocol_model.site.snapshot.queue import SeenJob, Status

_BY_THE_USER, _SPOOLING = 1, 16
"""Values of HoldReasonCode. No policy lifts a user's own hold."""


def releases(jobs: list[SeenJob], snapshot: Snapshot, site: Site) -> Iterator[tuple[SeenJob, str]]:
    """Each such job, with a sentence that says by what."""
    held = [job for job in jobs if job.status == Status.HELD]
    tests = {"PeriodicRelease": "PeriodicRelease", **system_releases(site)}
    read = Columns(job.ad for job in held).read_by(tests.values())
    is_stored = snapshot.collected is None or read - {"currenttime"} <= snapshot.collected
    project, known = Projection(read), dict[Part, str | None]()

    def by_policy(part: Part) -> str | None:
        for name, test in tests.items():
            if may_pass(snapshot.now, snapshot.now + SOON, test, dict(items_of(part))):
                return name
        return None if is_stored else list(tests)[-1]

    for job in held:
        code, where = job.ad.number("holdreasoncode"), f"{job.ad.file}:{job.ad.line}"
        if code == _SPOOLING:
            yield job, f"{where}: this job is released once its input files are spooled"
        elif code != _BY_THE_USER:
            if (part := project(job.ad)) not in known:
                known[part] = by_policy(part)
            if name := known[part]:
                yield job, f"{where}: {name} may release this job within {SOON // 60} minutes"
