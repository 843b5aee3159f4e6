"""The real jobs that stand for the model's."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from protocol_model.analyses.reproduce.daemons.layout import CLUSTERS_PER_SCHEDD
from protocol_model.analyses.reproduce.steps import cues, layout
from protocol_model.analyses.reproduce.steps.reading import Reading, place_of
from protocol_model.analyses.reproduce.steps.stage import Cue
from protocol_model.inputs.classad.syntax import spell

TIMED_OUT = "Timed out requesting claim"


class Jobs:
    def __init__(self, run: Reading) -> None:
        self.run = run
        self.queued: dict[str, str] = {}
        """The real job that stands for each of the model's. The others are yet to be submitted."""
        self.running: dict[str, str] = {}
        """The real job on each slot."""
        self._submitted: Counter[str] = Counter()
        self._logged: Counter[tuple[str, str]] = Counter()
        self._prefers: dict[str, str] = {}
        self._parked: set[str] = set()
        self._turned_away: set[str] = set()

    def submit(self, at: int, job: str) -> Iterator[Cue]:
        run, schedd = self.run, self.run.schedd_of(job)
        if job in self._parked:
            self._parked.remove(job)
            yield self.tool("condor_release", job)
        if job in self._turned_away:
            # A schedd that has listed its runnable jobs while one had a match may overlook it for
            # 20 minutes. An edit of its priority has the list made anew.
            self._turned_away.remove(job)
            yield self.tool("condor_qedit", job, "JobPrio", "0")
        slot = run.next_slot(at, job)
        if job in self.queued and slot not in (None, self._prefers[job]) and run.is_idle(at, job):
            self._prefers[job] = str(slot)
            name = spell(layout.real_name(self._prefers[job]))
            yield self.tool("condor_qedit", job, "PreferredSlot", name)
        if job not in self.queued:
            self._submitted[schedd] += 1
            first = layout.numbered("schedd", run.pool.schedds).index(schedd) * CLUSTERS_PER_SCHEDD
            self.queued[job] = f"{first + self._submitted[schedd]}.0"
            file = layout.submit_file_of(run.pool, run.class_of(job))
            self._prefers[job] = slot or "slot1"
            yield cues.Submit(self.queued[job], schedd, file, layout.real_name(self._prefers[job]))

    def park(self, at: int, wanted: Collection[str | None]) -> Iterator[Cue]:
        """Before the loop, an idle job that the trace passes over is put on hold."""
        for job in () if self.run.is_in_loop(at) else self.queued:
            waits = self.run.is_idle(at, job) and not self.run.is_next_on_a_claim(at, job)
            if waits and job not in wanted and job not in self._parked:
                self._parked.add(job)
                yield self.tool("condor_hold", job)

    def complete(self, at: int, slot: str, job: str, matched: Collection[str]) -> Iterator[Cue]:
        self.queued.pop(job)
        is_endless = self.run.is_in_loop(at) and self.run.pool.endless_jobs
        has_claim = job not in self.run.records_ended(at)
        yield from self.line_up(at, slot, matched, job if is_endless and has_claim else None)
        yield cues.TellJob(self.running[slot], "complete")

    def line_up(
        self, at: int, slot: str, matched: Collection[str], also: str | None = None
    ) -> Iterator[Cue]:
        """The job that is to reuse the claim must be the only idle one when the last one ends."""
        heirs = [self.run.heir(at, slot), also]
        yield from self.park(at, [*heirs, *matched])
        for each in filter(None, heirs):
            yield from self.submit(at, each)

    def deactivation(self, slot: str) -> Cue:
        """A startd that has begun to evict the job would turn its shadow away."""
        startd, pattern = place_of(slot)[0], r"Called deactivate_claim(_forcibly)?\(\)"
        self._logged[startd, pattern] += 1
        return cues.Expect(
            startd, "the job to be told to stop", pattern, self._logged[startd, pattern]
        )

    def tool(self, name: str, job: str, *more: str) -> Cue:
        return cues.Tool(self.run.schedd_of(job), (name, self.queued[job], *more))

    def refusal(self, job: str) -> Cue:
        real = self.queued[job]
        pattern = rf"(?m)(NOT accepted|Response problem).* {re.escape(real)}\.?$"
        return self._next(job, f"hear that job {real} is refused", pattern)

    def timeout(self, job: str) -> Cue:
        return self._next(job, "give up its request", TIMED_OUT)

    def _next(self, job: str, deed: str, pattern: str) -> Cue:
        schedd = self.run.schedd_of(job)
        self._logged[schedd, pattern] += 1
        self._turned_away.add(job)
        return cues.Expect(schedd, f"{schedd} to {deed}", pattern, self._logged[schedd, pattern])
