"""What each report of an event log, ShadowLog, SchedLog or StarterLog means for a job's runs."""

from collections.abc import Callable
from math import inf

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.accounts import cluster_of
from protocol_model.analyses.explain.causes import COMPLETED, HELD, REMOVED, REQUEUED, Weight
from protocol_model.analyses.explain.results import EVICTED, EXITED, FAILED, LOST, SIGNALLED, Run
from protocol_model.analyses.explain.runs import Runs, text_of
from protocol_model.inputs.logs.lines import SKEW, Line, as_text
from protocol_model.inputs.logs.reports import Event, Report

FOLLOWS = 5
"""Seconds within which a hold or a removal is part of the eviction before it."""
_RECONNECTS_WITHIN = 30
# An enum is slow to look into.
_EVICTED, _REQUEUED, _CHECKPOINTED = Event.EVICTED, Event.REQUEUED, Event.CHECKPOINTED


class Witness(Runs):
    def evicted(self, report: Report) -> None:
        job, code = report.job, report.code
        run = self.latest.get(job)
        if run and run.ended is not None and self._awaits(run, report):
            run.seconds, run.time = self.clock.read(report.stamped)
            run.ended, run.evicted = run.seconds, False
            self.awaits_eviction.discard(job)
        elif not run or run.ended is not None:
            run = self.unseen(report)
        why = causes.why_of(code, report.reason)
        if report.event is not _EVICTED:
            if report.event is _CHECKPOINTED:
                run.saved = inf
            elif report.reason and report.event is _REQUEUED:  # A vacated local job has none.
                why = causes.PUT_BACK if self.of_shadow else causes.DIED
            elif report.reason:
                why, run.saved = causes.REPEATED, inf
        is_told = not self.of_starter
        self.end(run, report, why, causes.fate_of(code) or (REQUEUED if is_told else None))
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
            run = self.unseen(report)
        self.awaits_eviction.add(report.job)
        return run

    def failed(self, report: Report) -> None:
        if self.of_schedd and report.job in self.disconnected:
            return  # The schedd killed the shadow as it stopped, and the job runs on.
        run, why = self._ending(report), causes.why_of(1008, report.reason)
        self.end(run, report, why, REQUEUED, LOST if report.event is Event.LOST else EVICTED)
        if report.event is Event.EXCEPTION and not self.of_shadow:
            self.awaits_eviction.discard(report.job)

    def stopped(self, report: Report) -> None:
        """Held or removed: as it ran, as part of its eviction, or as it waited."""
        job, now = report.job, self.clock(report.stamped)
        fate = HELD if report.event is Event.HELD else REMOVED
        code = report.code or (causes.REMOVAL_CODE if fate is REMOVED else 0)
        why, run = causes.why_of(code, report.reason), self.latest.get(job)
        if job and (run or fate is HELD or why.cause != causes.USER_COMMAND):
            self.account.statuses[job] = now, fate, text_of(report.reason)
        if self.of_shadow:
            self.end(self._ending(report), report, why, fate)
        elif run and run.ended is None:
            self.end(run, report, why, fate, LOST if job in self.disconnected else EVICTED)
            self.awaits_eviction.add(job)
        elif run and _is_sequel(run, code, now):
            self.end(run, report, why, fate, EVICTED if job in self.exited else run.outcome)
        elif not run and code in causes.HOLDS_OF_A_RUN:
            self.end(self._ending(report), report, why, fate)
        elif why.cause == causes.FAILURE:
            self.end(self.unseen(report), report, why, fate, "could not start")

    def released(self, report: Report) -> None:
        job, run = report.job or "", self.going_on(report.job)
        status = self.account.statuses.pop(job, None)
        if run and status and status[1] == HELD:
            return  # The schedd may start a job before it logs the release.
        self.account.statuses[job] = self.clock(report.stamped), REQUEUED, None
        if run:  # Its hold was never logged, so it had no shadow.
            self.disconnected.add(job)

    def left_the_queue(self, report: Report) -> None:
        """On condor_rm -forcex the schedd kills the shadow."""
        run = self.latest.get(report.job)
        if run and (run.ended is None or "died with" in (run.reason or "")):
            report.code = causes.REMOVAL_CODE
            self.end(run, report, causes.why_of(report.code, b""), REMOVED)

    def terminated(self, report: Report) -> None:
        run = self.going_on(report.job)
        if self.troubles:
            self.troubles.pop(report.job, None)
        if self.saves:
            self.saves.pop(report.job, None)
        if not (self.keeps_all or report.job in self.troubled):
            if run:
                del self.latest[report.job]
            if report.job not in self.latest:
                return
        if not run and report.event is Event.SHADOW_EXITS and self.of_shadow:
            return  # It has said so already.
        self.close(run := run or self.unseen(report), report)
        run.outcome, run.fate = EXITED, None if report.event is Event.PROCESS_EXITS else COMPLETED

    def shadow_exits(self, report: Report) -> None:
        job, status, report.code = report.job, report.code, 0  # It is no vacate code.
        if status in causes.COMPLETIONS:
            self.terminated(report)
        elif status == causes.NOT_STARTED:
            self.troubles.pop(job, None)
            if self.of_schedd and self.going_on(job):
                del self.latest[job]
        elif status in causes.SHADOW_STATUSES:
            why, fate = causes.SHADOW_STATUSES[status]
            if self.of_shadow and status == 107:  # The schedd may yet hold it.
                fate = None
            outcome = LOST if status == causes.NOT_RECONNECTED else EVICTED
            run = self.latest.get(job)
            run = run if run and run.ended is None else self._ending(report)
            self.end(run, report, why, fate, outcome)
        if self.awaits_eviction:
            self.awaits_eviction.discard(job)

    def local_starter_exits(self, report: Report) -> None:
        """It has one status for any job that was held or removed as it ran."""
        if report.code in causes.SHADOW_STATUSES:
            report.code = causes.WAS_KILLED if report.code == causes.SHOULD_REMOVE else report.code
            self.shadow_exits(report)

    def scheduler_job_exits(self, report: Report) -> None:
        """The schedd logs a hold, but not that it removes, vacates or requeues such a job."""
        job, outcome = report.job, SIGNALLED if report.reason else FAILED if report.code else EXITED
        report.code = 0  # It is no vacate code.
        _, status, reason = self.account.statuses.get(job or "", (0, None, None))
        if job not in self.latest and status == HELD:
            report.reason = (reason or "").encode()
            self.end(self.unseen(report), report, causes.why_of(0, report.reason), HELD)
        elif job in self.awaits_eviction or job in self.troubles:
            self.end(self._ending(report), report, causes.EXITED, REQUEUED)
        else:
            run = self.exited[job] = self.going_on(job) or self.unseen(report)
            self.end(run, report, causes.EXITED, None, outcome)
        self.awaits_eviction.discard(job)

    def scheduler_job_starts(self, report: Report) -> None:
        if (run := self.exited.pop(report.job, None)) and not run.fate:
            run.why, run.fate, run.outcome = causes.REQUEUED_ON_EXIT, REQUEUED, EVICTED
            run.evicted, run.evicted_at = True, run.time
        self.begin(report)

    def saves_files(self, report: Report) -> None:
        if run := self.going_on(report.job):
            if run.job in self.saves:
                self.count_checkpoint(run, inf)
            self.saves[run.job] = report.stamped

    def node_executes(self, report: Report) -> None:
        self.account.parallel.add(cluster_of(report.job))

    def executes_in_parallel(self, report: Report) -> None:
        """The dedicated scheduler logs a reconnection just as it logs a start."""
        self.node_executes(report)
        found = self.reconnecting.pop(cluster_of(report.job), -inf)
        if self.going_on(report.job) and self.clock(report.stamped) - found <= _RECONNECTS_WITHIN:
            self.reconnects(report)
        else:
            self.begin(report)

    def finds_nodes(self, report: Report) -> None:
        self.reconnecting[cluster_of(report.job)] = self.clock(report.stamped)

    def goes_on(self, report: Report) -> None:
        self.latest.pop(report.job, None)
        self.begin(report)

    def vanished(self, report: Report) -> None:
        if run := self.going_on(report.job):
            self.lose(run, report)

    def trouble(self, report: Report) -> None:
        if report.job not in self.awaits_eviction:
            line = Line(self.file, report.number, report.line)
            known = self.troubles.get(report.job)
            if not known:
                self.troubles[report.job] = report, line
            elif not known[0].place:
                known[0].place = report.place

    def suspends(self, report: Report) -> None:
        self.suspended.setdefault(report.job, self.clock(report.stamped))

    def continues(self, report: Report) -> None:
        """Until a run ends, its `ran` is minus the time that it was suspended."""
        since = self.suspended.pop(report.job, None)
        if since is not None and (run := self.going_on(report.job)):
            run.ran = (run.ran or 0) - (self.clock(report.stamped) - since)

    def disconnects(self, report: Report) -> None:
        self.disconnected.add(report.job)

    def reconnects(self, report: Report) -> None:
        self.disconnected.discard(report.job)
        run = self.latest.get(report.job)
        if run and run.cause == causes.FAILURE and self.of_schedd:  # It outlived its shadow.
            self.reopen(run)

    def assigned(self, report: Report) -> None:
        if report.job and report.user:
            self.account.users[report.job] = as_text(report.user)


def _is_sequel(run: Run, code: int, now: float) -> bool:
    """Whether a hold or a removal is what ended this run. Older releases give evictions no code."""
    if not run.why or (run.fate in (HELD, REMOVED) and run.code != causes.REMOVAL_CODE):
        return False
    # A command or a policy makes no shadow fail, so after a failure it is not the cause.
    certain = Weight.REPORTED if code in causes.OF_THE_QUEUE else Weight.ACCESS_POINT
    is_open = run.code is None and run.why.weight < certain
    # A starter that asks for a hold may give another code than its shadow.
    is_open |= code in causes.OF_TRANSFERS and run.code in causes.OF_TRANSFERS
    return run.code == code or (is_open and now - run.seconds <= FOLLOWS)


HANDLERS: dict[Event, Callable[[Witness, Report], None]] = {
    Event.ASSIGNED: Witness.assigned,
    Event.EXECUTES: Witness.begin,
    Event.EXECUTES_IN_PARALLEL: Witness.executes_in_parallel,
    Event.NODE_EXECUTES: Witness.node_executes,
    Event.SCHEDULER_JOB_STARTS: Witness.scheduler_job_starts,
    Event.FINDS_NODES: Witness.finds_nodes,
    Event.SAVES: Witness.saves_files,
    Event.LEFT_THE_QUEUE: Witness.left_the_queue,
    Event.SUSPENDED: Witness.suspends,
    Event.CONTINUES: Witness.continues,
    Event.DISCONNECTED: Witness.disconnects,
    Event.RECONNECTED: Witness.reconnects,
    Event.TROUBLE: Witness.trouble,
    Event.EVICTED: Witness.evicted,
    Event.CHECKPOINTED: Witness.evicted,
    Event.REQUEUED: Witness.evicted,
    Event.REPEATED: Witness.evicted,
    Event.EXCEPTION: Witness.failed,
    Event.LOST: Witness.failed,
    Event.HELD: Witness.stopped,
    Event.RELEASED: Witness.released,
    Event.REMOVED: Witness.stopped,
    Event.TERMINATED: Witness.terminated,
    Event.PROCESS_EXITS: Witness.terminated,
    Event.SHADOW_EXITS: Witness.shadow_exits,
    Event.LOCAL_STARTER_EXITS: Witness.local_starter_exits,
    Event.SCHEDULER_JOB_EXITS: Witness.scheduler_job_exits,
    Event.GOES_ON: Witness.goes_on,
    Event.VANISHED: Witness.vanished,
}
