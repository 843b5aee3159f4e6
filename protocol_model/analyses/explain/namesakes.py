"""Tells apart the jobs of several schedds that have the same id in one log.

Only the submit event names the schedd. While two such jobs are queued, the others fit both. In a
ShadowLog, the shadow's pid tells whose each line is.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from protocol_model.analyses.explain.accounts import READERS, Account
from protocol_model.analyses.explain.causes import (
    COMPLETED,
    FAILURE,
    LEASE_EXPIRED,
    REMOVED,
    VANISHED,
)
from protocol_model.analyses.explain.results import RUNNING, Run, Story
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import SKEW, Line
from protocol_model.inputs.logs.parts import Kind
from protocol_model.inputs.logs.reports import Event, Report

if TYPE_CHECKING:
    from protocol_model.analyses.explain.runs import Witness

_Trouble = tuple[Report, Line] | None
_STOPS = Event.HELD, Event.REMOVED
_EVICTIONS = Event.EVICTED, Event.CHECKPOINTED, Event.REQUEUED
_ENDS = *_STOPS, *_EVICTIONS, Event.EXCEPTION, Event.LOST, Event.TERMINATED
_MAY_BE_LOST = FAILURE, LEASE_EXPIRED
_SLACK = 10
"""Seconds by which two runs of one job may seem to overlap."""
_OVERLAP = (
    "Jobs of several schedds ran under this id at once, and the event does not say whose it is."
)


class Namesakes:
    def __init__(self, witness: "Witness") -> None:
        self.witness = witness
        self.schedds: dict[str | None, bytes] = {}
        """Of each job whose submit event was read, until it terminates or its id is shared."""
        self._origins: dict[str | None, object] = {}
        self._others: Counter[str | None] = Counter()
        """How many runs of a shared id go on beside the witness's latest."""
        self._last_end: dict[str | None, Event] = {}
        self._shadows: dict[str | None, bytes] = {}
        self._silent: dict[tuple[str | None, bytes], tuple[Run | None, _Trouble, bool]] = {}
        """By job and pid, where a shadow stood when another spoke of that id."""

    def sorted_out(self, log: Log) -> Iterator[Report]:
        """The log's reports, with the witness made ready for each."""
        reports = READERS[log.kind](log)
        if log.kind is Kind.SHADOW:
            return self._by_shadow(reports)
        return self._events(log, reports) if log.kind in (Kind.EVENTS, Kind.EVENT_ADS) else reports

    def _by_shadow(self, reports: Iterator[Report]) -> Iterator[Report]:
        shadows, exits = self._shadows, Event.SHADOW_EXITS
        for report in reports:
            if shadows.setdefault(report.job, report.shadow) != report.shadow or self._silent:
                self._turn_to(report.job, report.shadow)
            yield report
            if report.event is exits:
                del shadows[report.job]

    def _turn_to(self, job: str | None, shadow: bytes) -> None:
        """A shadow that speaks again had not died, so the other one is of another job."""
        witness, before = self.witness, self._shadows[job]
        run = witness.latest.get(job)
        if before != shadow:
            self._shadows[job] = shadow
            self._silent[job, before] = (
                run,
                witness.troubles.get(job),
                job in witness.awaits_eviction,
            )
        if not (resumed := self._silent.pop((job, shadow), None)):
            return
        if before != shadow and run and run.ended is None:
            del witness.latest[job]
        witness.set_aside(job)
        witness.account.shared.add(job)
        run, trouble, awaits = resumed
        if run and run.why is VANISHED:
            witness.reopen(run)
        elif run:
            witness.latest[job] = run
        if trouble:
            witness.troubles[job] = trouble
        if awaits:
            witness.awaits_eviction.add(job)

    def _events(self, log: Log, reports: Iterator[Report]) -> Iterator[Report]:
        origin = log.folder, log.stem, log.lines_before  # The same for a log and its rotations.
        shared, submitted, terminated = (
            self.witness.account.shared,
            Event.SUBMITTED,
            Event.TERMINATED,
        )
        for report in reports:
            if report.event is submitted:
                self._submit(report.job, report.place, origin)
            elif report.job in shared:
                yield from self._of_shared_id(report)
            else:
                yield report
                if report.event is terminated and self.schedds.pop(report.job, b""):
                    del self._origins[report.job]

    def _submit(self, job: str | None, schedd: bytes, origin: object) -> None:
        witness, known = self.witness, self.schedds.get(job)
        if not schedd or known == schedd or job in witness.account.shared:
            return
        run = witness.latest.get(job)
        is_queued = known or (run and run.fate not in (COMPLETED, REMOVED))
        if is_queued and self._origins.get(job, origin) == origin:
            witness.account.shared.add(job)
            self.schedds.pop(job, None)
            return
        if run:
            witness.set_aside(job)
        self.schedds[job], self._origins[job] = schedd, origin

    def _of_shared_id(self, report: Report) -> Iterator[Report]:
        witness, job, event = self.witness, report.job, report.event
        run = witness.latest.get(job)
        is_open = run is not None and run.ended is None
        if event is Event.EXECUTES and is_open:
            self._others[job] += 1
            del witness.latest[job]
        elif event in _ENDS and not is_open and self._others[job] and not self._adds(run, report):
            self._others[job] -= 1
            witness.set_aside(job)
            now, stamp = witness.clock.read(report.stamped)
            run = Run(job, None, None, None, None, None, now, stamp, None, [], RUNNING)
            witness.latest[job], run.notes = run, (_OVERLAP,)
        yield report
        if event in _ENDS:
            self._last_end[job] = event
        elif event is Event.EXECUTES and self._others[job]:
            run = witness.latest[job]
            run.machine = run.slot = run.began = run.started_at = None
            run.notes = (_OVERLAP,)

    def _adds(self, run: Run | None, report: Report) -> bool:
        """Whether it is the second event of one end, as a hold after its eviction is."""
        if not (run and run.why) or self.witness.clock(report.stamped) - run.seconds > SKEW:
            return False
        last = self._last_end.get(report.job)
        if report.event in _STOPS:
            return last not in _STOPS and run.code in (None, report.code or run.code)
        return report.event in _EVICTIONS and report.job in self.witness.awaits_eviction


def reused_ids(runs: Sequence[Run], accounts: Sequence[Account]) -> set[str | None]:
    """Those that more than one schedd is known to have given out."""
    reused = {job for account in accounts for job in account.shared}
    if len({run.schedd for run in runs} - {None}) > 1:
        first: dict[str | None, bytes] = {}
        reused |= {
            r.job for r in runs if r.schedd and first.setdefault(r.job, r.schedd) != r.schedd
        }
    return reused


def mark_mixed(stories: Iterable[Story], reused: Container[str | None]) -> None:
    """Once one id shows that there are several schedds, any other may hide two jobs too."""
    unnamed = [s for s in stories if len(s.runs) > 1 and not any(run.schedd for run in s.runs)]
    are_several = any(_overlap(story.runs) for story in unnamed)
    for story in unnamed:
        story.is_mixed = are_several or story.job in reused


def _overlap(runs: Sequence[Run]) -> bool:
    """Whether two went on at once. On a startd, a lost run may outlast the start of the next."""
    spans = sorted(
        (run.startd or "", run.began, run.seconds)
        for run in runs
        if run.began and run.started_at and not (run.startd and run.cause in _MAY_BE_LOST)
    )
    for (startd, _, until), (other, began, _) in pairwise(spans):
        if startd == other and began < until - (0 if startd else _SLACK):
            return True
    # In one log, that reads as two starts and then two ends.
    return any(
        first.why is VANISHED and third.evicted and third.began is None
        for first, third in zip(runs, runs[2:], strict=False)
    )


def warnings(stories: Sequence[Story]) -> Iterator[str]:
    if mixed := list(dict.fromkeys(story.job for story in stories if story.is_mixed)):
        yield (
            "Jobs of several schedds seem to have the same id, and these logs do not tell them "
            f"apart: {', '.join(mixed[:5])}{' and others' * (len(mixed) > 5)}. Their stories may "
            "mix runs, and no restart loop is sought in them. Each job's own event log would tell."
        )
