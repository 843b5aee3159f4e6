"""The runs that one log tells of, as far as it has been read."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.accounts import Account, place_of
from protocol_model.analyses.explain.causes import COMPLETED, REQUEUED, Why
from protocol_model.analyses.explain.results import EVICTED, EXITED, LOST, RUNNING, Origin, Run
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import Clock, Line, as_text, elapsed
from protocol_model.inputs.logs.parts import Kind
from protocol_model.inputs.logs.reports import Event, Report

_MOST_LINES = 6
_LAST_TRANSFER = 2
"""Seconds before a run's end within which files that it sent are taken for no checkpoint."""

text_of = lru_cache(maxsize=1000)(lambda raw: as_text(raw) or None)


def _is_about_its_output(end: Report) -> bool:
    """Then the last files that the job sent were no checkpoint, however long the end took."""
    return end.event is Event.REQUEUED or end.code in causes.OUTPUT_FAILURES


def _why_of(trouble: Report) -> Why:
    if trouble.line.rstrip().endswith(b" removal of job."):
        return causes.KILLED
    return causes.why_of(trouble.code, trouble.reason)


class Submission(NamedTuple):
    origin: Origin
    source: Hashable
    """The log with the submit event. It is the same for a log and its rotations."""


class Runs:
    """A job's latest run stays at hand when it has ended, since the next lines may add to it."""

    def __init__(self, first: Log, keeps_all: bool) -> None:
        """`keeps_all` is for runs that end well, which are needed only to compare logs."""
        self.account = Account(first.name, first.kind)
        self.keeps_all = keeps_all
        self.of_schedd, self.of_shadow = first.kind is Kind.SCHED, first.kind is Kind.SHADOW
        self.of_starter = first.kind is Kind.STARTER
        self.file, self.clock = first.name, Clock()
        self.latest: dict[str | None, Run] = {}
        self.troubled: set[str | None] = set()
        self.withdrawn: set[Run] = set()
        self.suspended: dict[str | None, float] = {}
        self.saves: dict[str | None, bytes] = {}
        """When a running job last sent its files home."""
        self.exited: dict[str | None, Run] = {}
        """Runs in the scheduler universe. A SchedLog does not say if one was the job's last."""
        self.reconnecting: dict[str, float] = {}
        """When the dedicated scheduler last found the slots of a cluster again."""
        self.disconnected: set[str | None] = set()
        self.troubles: dict[str | None, tuple[Report, Line]] = {}
        self.awaits_eviction: set[str | None] = set()
        """Jobs whose run has ended, and may yet get an eviction event or its shadow's exit."""
        self.submissions: dict[str | None, Submission] = {}
        """Until the job terminates, or its id is seen to be shared."""

    def finish(self) -> Account:
        for job, (report, line) in list(self.troubles.items()):
            # The log is cut before the run's end. Only a shadow's failed transfer may yet pass.
            if not (self.of_shadow and report.reason.startswith(b"File")) or report.place:
                del self.troubles[job]
                self.file, why = line.file, _why_of(report)
                self.end(self.going_on(job) or self.unseen(report), report, why, None)
        self.account.out_of_touch = {j for j in self.disconnected if j and self.going_on(j)}
        for run in self.exited.values():
            if run.outcome is EXITED:
                run.why, run.lines = None, ()
                self.withdrawn.add(run)
        if self.withdrawn:
            self.account.runs = [run for run in self.account.runs if run not in self.withdrawn]
        self.account.runs += (run for run in self.latest.values() if not run.why)
        return self.account

    def set_aside(self, job: str | None) -> None:
        """What follows is of another job with this id."""
        if (run := self.latest.pop(job, None)) and not run.why:
            self.account.runs.append(run)
        self.account.statuses.pop(job or "", None)
        self._forget(job)

    def going_on(self, job: str | None) -> Run | None:
        run = self.latest.get(job)
        return run if run and run.ended is None else None

    def begin(self, report: Report) -> None:
        if before := self.latest.get(report.job):
            self._replace(before, report)
        elif self.troubles or self.disconnected or self.suspended:
            self._forget(report.job)
        self._new(report)

    def unseen(self, report: Report) -> Run:
        """A run whose start is before the log's, or that ended before the job could execute."""
        if before := self.latest.get(report.job):
            self._replace(before, report)
        run = self._new(report)
        run.began = run.started_at = None
        return run

    def _new(self, report: Report) -> Run:
        job, user = report.job, text_of(report.user) if report.user else None
        machine, slot = place_of(report.place)
        now, stamp = self.clock.read(report.stamped)
        run = Run(job, user, machine, slot, now, stamp, now, stamp, None, (), RUNNING)
        if self.submissions and (submission := self.submissions.get(job)):
            run.origin = submission.origin
        self.latest[job] = run
        return run

    def _replace(self, before: Run, report: Report) -> None:
        job = before.job
        if before.ended is None:
            self.lose(before, report)
        if before.why:
            self.troubled.add(job)
        elif self.keeps_all or job in self.troubled:
            self.account.runs.append(before)
        self._forget(job, report.event is Event.EXECUTES)

    def lose(self, run: Run, report: Report) -> None:
        why = causes.STARTED_ANEW if self.of_schedd else causes.VANISHED
        self.end(run, report, why, REQUEUED, outcome=LOST)
        run.ran = None

    def _forget(self, job: str | None, troubles_too: bool = True) -> None:
        self.awaits_eviction.discard(job)
        self.disconnected.discard(job)
        self.suspended.pop(job, None)
        self.saves.pop(job, None)
        if troubles_too:
            self.troubles.pop(job, None)

    def close(self, run: Run, report: Report) -> None:
        now, run.time = self.clock.read(report.stamped)
        run.seconds = run.ended = now
        if run.began is not None:
            until = self.suspended.pop(run.job, now) if self.suspended else now
            if self.saves and not _is_about_its_output(report):
                self.count_checkpoint(run, now - _LAST_TRANSFER)
            run.ran = elapsed(run.began - run.ran if run.ran else run.began, until)
        else:
            run.ran = None

    def count_checkpoint(self, run: Run, before: float) -> None:
        stamped = self.saves.pop(run.job, None)
        if stamped and run.began and (when := self.clock(stamped)) < before:
            run.saved = elapsed(run.began - (run.ran or 0), when)

    def end(
        self, run: Run, report: Report, why: Why, fate: str | None, outcome: str = EVICTED
    ) -> None:
        """Called again for each further report of the same end."""
        if run.ended is None:
            self.close(run, report)
        if self.troubles and (trouble := self.troubles.pop(run.job, None)):
            first, line = trouble
            if first.place and not run.slot:
                run.machine, run.slot = place_of(first.place)
            self._add(run, line, _why_of(first), first.code, first.reason)
        line = Line(self.file, report.number, report.line)
        self._add(run, line, why, report.code, report.reason)
        if fate and run.fate in (None, REQUEUED, COMPLETED):
            run.fate = fate
        if not run.evicted:
            run.outcome = outcome
            if outcome is EVICTED:
                run.evicted, run.evicted_at = True, run.time

    def _add(self, run: Run, line: Line, why: Why, code: int, reason: bytes) -> None:
        if not run.why:
            self.account.runs.append(run)
        # Older releases report a startd's hold as a shadow exception first.
        if (
            not run.why
            or why.weight > run.why.weight
            or (code and (why == run.why or (code == 21 and not run.code)))
        ):
            run.why, run.code = why, code or None
            if reason:
                run.reason = text_of(reason) or run.reason
        if len(run.lines) < _MOST_LINES:
            run.lines += (line,)

    def reopen(self, run: Run) -> None:
        since, stamp = run.began or run.seconds, run.started_at or run.time
        self.latest[run.job] = replace(
            run, seconds=since, time=stamp, why=None, lines=(), outcome=RUNNING, ended=None,
            evicted=False, evicted_at=None, ran=None, fate=None, reason=None,
        )  # fmt: skip
        self.withdrawn.add(run)
