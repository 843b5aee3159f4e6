"""The periodic expressions that may act on a snapshot's jobs while the pool settles."""

from collections.abc import Iterable, Iterator

from protocol_model.analyses.outcomes import run_limits
from protocol_model.analyses.outcomes.clock import may_pass
from protocol_model.analyses.outcomes.live.jobs import Queue
from protocol_model.analyses.outcomes.live.reading import Reading
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.inputs.ads import Ad
from protocol_model.inputs.config import Origin
from protocol_model.site.description import Site
from protocol_model.site.jobs import Job
from protocol_model.site.limits import system_periodic
from protocol_model.site.snapshot import Snapshot
from protocol_model.site.snapshot.columns import Columns, Projection, items_of


class Periodic:
    """A job that merely reaches its time limit is one that ends, which none is taken to do."""

    def __init__(self, snapshot: Snapshot, site: Site, queue: Queue, reading: Reading) -> None:
        self._snapshot, self._waiting = snapshot, [job.ad for job in reading.waiting]
        limits = (each for at in site.access_points for each in system_periodic(at))
        self._system = list(dict.fromkeys(each.setting for each in limits))
        self._ads = [job.ad for job in queue.jobs if job.id] if self._system else self._waiting
        jobs = Columns(self._ads)
        self._tests = {
            name: test
            for name, test in run_limits.OWN.items()
            if set(jobs.distinct(name.lower())) - {"false"}
        }
        self._tests |= {each.knob: each.text for each in self._system if not each.doubt}
        self._read = jobs.read_by(self._tests.values())
        self.assumptions = [run_limits.ASSUMED] * bool(self._tests)

    def gaps(self) -> Iterator[str]:
        now, stored = self._snapshot.now, self._snapshot.collected
        for name in sorted(self._read - run_limits.OF_THE_MOMENT - (stored or self._read)):
            yield f"a periodic expression reads {name}, and `snapshot` did not store it"
        for job in _unlike(self._waiting if self._tests else (), self._read):
            for name, test in self._tests.items():
                if may_pass(now, now + SOON, test, job.ad):
                    yield f"{job.origin}: {name} may act on a job within {SOON // 60} minutes"
        yield from self.in_a_new_run(evicted=False)

    def in_a_new_run(self, evicted: bool) -> Iterator[str]:
        read = (self._read | run_limits.REQUESTS) - run_limits.OF_THE_MOMENT
        for job in _unlike(self._ads if self._tests or self._system else (), read):
            yield from run_limits.gaps_in_limits(job, self._system, evicted)


def _unlike(ads: Iterable[Ad], read: set[str]) -> Iterator[Job]:
    project = Projection(read)
    for part, ad in {project(ad): ad for ad in reversed(list(ads))}.items():
        yield Job(dict(items_of(part)), is_whole=True, origin=Origin(ad.file, ad.line))
