"""Puts together jobs' runs from what an event log, ShadowLog, SchedLog or StarterLog reports."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.accounts import Account, place_of
from protocol_model.analyses.explain.causes import COMPLETED, HELD, REMOVED, REQUEUED, Weight, Why
from protocol_model.analyses.explain.namesakes import Namesakes
from protocol_model.analyses.explain.results import EVICTED, EXITED, LOST, RUNNING, Run
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import SKEW, Clock, Line, as_text, elapsed
from protocol_model.inputs.logs.parts import Kind
from protocol_model.inputs.logs.reports import Event, Report

FOLLOWS = 5
"""Seconds within which a hold or a removal is part of the eviction before it."""
_MOST_LINES = 6


_text = lru_cache(maxsize=1000)(lambda raw: as_text(raw) or None)


class Witness:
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
        self.disconnected: set[str | None] = set()
        self.troubles: dict[str | None, tuple[Report, Line]] = {}
        self.awaits_eviction: set[str | None] = set()
        """Jobs whose run has ended, and may yet get an eviction event or its shadow's exit."""
        self.namesakes = Namesakes(self)

    def read(self, log: Log) -> None:
        self.file, self.clock = log.name, log.clock
        for report in self.namesakes.sorted_out(log):
            _HANDLERS[report.event](self, report)
        self.account.ends = log.clock(log.last_line)

    def finish(self) -> Account:
        for job, (report, line) in list(self.troubles.items()):
            # The log is cut before the run's end. Only a shadow's trouble may yet pass.
            if not self.of_shadow or report.place or report.line.rstrip().endswith(b"evicted"):
                del self.troubles[job]
                self.file, why = line.file, causes.why_of(report.code, report.reason)
                self._end(self._open(job) or self._unseen(report), report, why, None)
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

    def _open(self, job: str | None) -> Run | None:
        run = self.latest.get(job)
        return run if run and run.ended is None else None

    def executes(self, report: Report) -> None:
        job, (now, stamp) = report.job, self.clock.read(report.stamped)
        machine, slot = place_of(report.place)
        if self.of_starter and self.latest:
            self._replace(self.latest.popitem()[1], report)
        elif before := self.latest.get(job):
            self._replace(before, report)
        elif self.troubles or self.disconnected or self.suspended:
            self._forget(job)
        user = _text(report.user) if report.user else None
        run = Run(job, user, machine, slot, now, stamp, now, stamp, None, [], RUNNING)
        self.latest[job], run.schedd = run, self.namesakes.schedds.get(job)

    def _replace(self, before: Run, report: Report) -> None:
        job = before.job
        # A schedd that is shutting down does not log its shadows' exits.
        if before.ended is None and not self.of_schedd:
            self._end(before, report, causes.VANISHED, REQUEUED, outcome=LOST)
            before.ran = None
        if before.why:
            self.troubled.add(job)
        elif self.keeps_all or job in self.troubled:
            self.account.runs.append(before)
        self._forget(job, report.event is Event.EXECUTES)

    def _forget(self, job: str | None, troubles_too: bool = True) -> None:
        self.awaits_eviction.discard(job)
        self.disconnected.discard(job)
        self.suspended.pop(job, None)
        if troubles_too:
            self.troubles.pop(job, None)

    def _unseen(self, report: Report) -> Run:
        """A run whose start is before the log's, or that ended before the job could execute."""
        if before := self.latest.get(report.job):
            self._replace(before, report)
        machine, slot = place_of(report.place)
        now, stamp = self.clock.read(report.stamped)
        run = Run(
            report.job, _text(report.user), machine, slot, None, None, now, stamp, None, [], RUNNING
        )
        self.latest[report.job], run.schedd = run, self.namesakes.schedds.get(report.job)
        return run

    def _close(self, run: Run, report: Report) -> None:
        now, run.time = self.clock.read(report.stamped)
        run.seconds = run.ended = now
        if run.began is not None:
            until = self.suspended.pop(run.job, now) if self.suspended else now
            run.ran = elapsed(run.began - (run.ran or 0), until)
        else:
            run.ran = None

    def _end(
        self, run: Run, report: Report, why: Why, fate: str | None, outcome: str = EVICTED
    ) -> None:
        """Called again for each further report of the same end."""
        if run.ended is None:
            self._close(run, report)
        if self.troubles and (trouble := self.troubles.pop(run.job, None)):
            first, line = trouble
            if first.place and not run.slot:
                run.machine, run.slot = place_of(first.place)
            self._add(run, line, causes.why_of(first.code, first.reason), first.code, first.reason)
        code = 0 if report.event is Event.SHADOW_EXITS else report.code
        self._add(run, Line(self.file, report.number, report.line), why, code, report.reason)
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
        is_exact = code and (why == run.why or (code == 21 and not run.code))
        if not run.why or why.weight > run.why.weight or is_exact:
            run.why, run.code, run.reason = why, code or None, _text(reason) or run.reason
        if len(run.lines) < _MOST_LINES:
            run.lines.append(line)

    def evicted(self, report: Report) -> None:
        job, code = report.job, report.code
        run = self.latest.get(job)
        if run and run.ended is not None and self._awaits(run, report):
            run.time, run.evicted = self.clock.stamp(report.stamped), False
            run.ended = run.seconds = self.clock(report.stamped)
            self.awaits_eviction.discard(job)
        elif not run or run.ended is not None:
            run = self._unseen(report)
        why = causes.DIED if report.event is Event.REQUEUED else causes.why_of(code, report.reason)
        is_told = not self.of_starter
        self._end(run, report, why, causes.fate_of(code) or (REQUEUED if is_told else None))
        run.is_saved = report.event is Event.CHECKPOINTED
        if self.of_shadow:
            self.awaits_eviction.add(job)

    def _awaits(self, run: Run, report: Report) -> bool:
        """A job may take long to vacate before its shadow exits."""
        if run.job not in self.awaits_eviction:
            return False
        is_soon = self.clock(report.stamped) - run.seconds <= SKEW
        status = self.account.statuses.get(run.job or "")
        is_stopped = status is not None and status[1] != REQUEUED
        return is_soon or is_stopped or self.of_shadow or self.of_schedd

    def _ending(self, report: Report) -> Run:
        run = self.latest.get(report.job)
        if not run or (run.ended is not None and not self._awaits(run, report)):
            run = self._unseen(report)
        self.awaits_eviction.add(report.job)
        return run

    def failed(self, report: Report) -> None:
        run, why = self._ending(report), causes.why_of(1008, report.reason)
        self._end(run, report, why, REQUEUED, LOST if report.event is Event.LOST else EVICTED)
        if report.event is Event.EXCEPTION and not self.of_shadow:
            self.awaits_eviction.discard(report.job)

    def stopped(self, report: Report) -> None:
        """Held or removed: as it ran, as part of its eviction, or as it waited."""
        job, now = report.job, self.clock(report.stamped)
        fate = HELD if report.event is Event.HELD else REMOVED
        code = report.code or (causes.REMOVAL_CODE if fate is REMOVED else 0)
        why, run = causes.why_of(code, report.reason), self.latest.get(job)
        if job and (run or fate is HELD or why.cause != causes.USER_COMMAND):
            self.account.statuses[job] = now, fate, _text(report.reason)
        if self.of_shadow:
            self._end(self._ending(report), report, why, fate)
        elif run and run.ended is None:
            self._end(run, report, why, fate, LOST if job in self.disconnected else EVICTED)
            self.awaits_eviction.add(job)
        elif run and _is_sequel(run, code, now):
            self._end(run, report, why, fate, run.outcome)
        elif not run and code in causes.HOLDS_OF_A_RUN:
            self._end(self._ending(report), report, why, fate)
        elif why.cause == causes.FAILURE:
            self._end(self._unseen(report), report, why, fate, "could not start")

    def released(self, report: Report) -> None:
        if report.job:
            self.account.statuses[report.job] = self.clock(report.stamped), REQUEUED, None
        if self._open(report.job):  # Its hold was never logged, so it had no shadow.
            self.disconnected.add(report.job)

    def terminated(self, report: Report) -> None:
        run = self._open(report.job)
        if self.troubles:
            self.troubles.pop(report.job, None)
        if not (self.keeps_all or report.job in self.troubled):
            if run:
                del self.latest[report.job]
            if report.job not in self.latest:
                return
        if not run and report.event is Event.SHADOW_EXITS and self.of_shadow:
            return  # It has said so already.
        self._close(run := run or self._unseen(report), report)
        run.outcome, run.fate = EXITED, None if report.event is Event.PROCESS_EXITS else COMPLETED

    def shadow_exits(self, report: Report) -> None:
        job, status = report.job, report.code
        if status in causes.COMPLETIONS:
            self.terminated(report)
        elif status == causes.NOT_STARTED:
            self.troubles.pop(job, None)
            if self.of_schedd and self._open(job):
                del self.latest[job]
        elif status in causes.SHADOW_STATUSES:
            why, fate = causes.SHADOW_STATUSES[status]
            if self.of_shadow and status == 107:  # The schedd may yet hold it.
                fate = None
            outcome = LOST if status == causes.NOT_RECONNECTED else EVICTED
            self._end(self._ending(report), report, why, fate, outcome)
        self.awaits_eviction.discard(job)

    def trouble(self, report: Report) -> None:
        if report.job not in self.awaits_eviction:
            line = Line(self.file, report.number, report.line)
            known = self.troubles.get(report.job)
            if not known or (report.place and not known[0].place):
                first = known[0]._replace(place=report.place) if known else report
                self.troubles[report.job] = first, known[1] if known else line

    def suspends(self, report: Report) -> None:
        self.suspended.setdefault(report.job, self.clock(report.stamped))

    def continues(self, report: Report) -> None:
        """Until a run ends, its `ran` is minus the time that it was suspended."""
        since = self.suspended.pop(report.job, None)
        if since is not None and (run := self._open(report.job)):
            run.ran = (run.ran or 0) - (self.clock(report.stamped) - since)

    def disconnects(self, report: Report) -> None:
        self.disconnected.add(report.job)

    def reconnects(self, report: Report) -> None:
        self.disconnected.discard(report.job)
        run = self.latest.get(report.job)
        if run and run.cause == causes.FAILURE and self.of_schedd:  # It outlived its shadow.
            self.reopen(run)

    def reopen(self, run: Run) -> None:
        since, stamp = run.began or run.seconds, run.started_at or run.time
        self.latest[run.job] = replace(
            run, seconds=since, time=stamp, why=None, lines=[], outcome=RUNNING, ended=None,
            evicted=False, evicted_at=None, ran=None, fate=None, reason=None,
        )  # fmt: skip
        self.withdrawn.add(run)

    def assigned(self, report: Report) -> None:
        if report.job:
            self.account.users[report.job] = as_text(report.user)


def _is_sequel(run: Run, code: int, now: float) -> bool:
    """Whether a hold or a removal is what ended this run. Older releases give evictions no code."""
    if not run.why or (run.fate in (HELD, REMOVED) and run.code != causes.REMOVAL_CODE):
        return False
    is_open = run.code is None and run.why.weight < Weight.ACCESS_POINT
    return run.code == code or (is_open and now - run.seconds <= FOLLOWS)


_HANDLERS: dict[Event, Callable[[Witness, Report], None]] = {
    Event.ASSIGNED: Witness.assigned,
    Event.EXECUTES: Witness.executes,
    Event.SUSPENDED: Witness.suspends,
    Event.CONTINUES: Witness.continues,
    Event.DISCONNECTED: Witness.disconnects,
    Event.RECONNECTED: Witness.reconnects,
    Event.TROUBLE: Witness.trouble,
    Event.EVICTED: Witness.evicted,
    Event.CHECKPOINTED: Witness.evicted,
    Event.REQUEUED: Witness.evicted,
    Event.EXCEPTION: Witness.failed,
    Event.LOST: Witness.failed,
    Event.HELD: Witness.stopped,
    Event.RELEASED: Witness.released,
    Event.REMOVED: Witness.stopped,
    Event.TERMINATED: Witness.terminated,
    Event.PROCESS_EXITS: Witness.terminated,
    Event.SHADOW_EXITS: Witness.shadow_exits,
}
