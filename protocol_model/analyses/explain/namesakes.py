"""Tells apart the jobs of several schedds that have the same id in one log.

Only the submit event names the schedd. While two such jobs are queued, the others fit both, unless
each is followed by an ad with GlobalJobId. In a ShadowLog, the shadow's pid tells whose a line is.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby

from protocol_model.analyses.explain.accounts import READERS, Account
from protocol_model.analyses.explain.causes import COMPLETED, REMOVED, VANISHED
from protocol_model.analyses.explain.results import RUNNING, Origin, Run
from protocol_model.analyses.explain.retries import Nodes
from protocol_model.analyses.explain.runs import Submission
from protocol_model.analyses.explain.witness import HANDLERS, Witness
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import SKEW, Line
from protocol_model.inputs.logs.parts import Kind
from protocol_model.inputs.logs.reports import Event, Report

_Trouble = tuple[Report, Line] | None
_EVENT_LOGS = Kind.EVENTS, Kind.EVENT_ADS
_STOPS = Event.HELD, Event.REMOVED
_EVICTIONS = Event.EVICTED, Event.CHECKPOINTED, Event.REQUEUED, Event.REPEATED
_ENDS = *_STOPS, *_EVICTIONS, Event.EXCEPTION, Event.LOST, Event.TERMINATED
_INTERLEAVED = 100
"""Events that other shadows may write between an event and its ad."""
_OVERLAP = (
    "Jobs of several schedds ran under this id at once, and the event does not say whose it is."
)


def accounts_of(chain: Sequence[Log], keeps_all: bool) -> list[Account]:
    """One, unless global ids show namesakes: then the nth has the nth job of each id."""
    jobs = [Namesakes(Witness(chain[0], keeps_all))]
    global_ids: dict[str | None, list[str]] = defaultdict(list)
    read = READERS[chain[0].kind]()
    for log in chain:
        reports = read(log)
        if log.kind not in _EVENT_LOGS or b"GlobalJobId" not in log.opening():
            jobs[0].read(log, reports)
            continue
        for place, same in groupby(_with_global_ids(reports), partial(_place, global_ids)):
            if place == len(jobs):
                jobs.append(Namesakes(Witness(log, keeps_all)))
            jobs[place].read(log, same)
    accounts = [each.witness.finish() for each in jobs]
    for place, account in enumerate(accounts):
        account.ends = chain[-1].clock(chain[-1].last_line)
        for run in account.runs if global_ids else ():
            if known := global_ids[run.job]:
                run.origin = run.origin._replace(global_id=known[place])
    return accounts


def _place(global_ids: Mapping[str | None, list[str]], report: Report) -> int:
    """Among the jobs with its id. An event without a global id is taken to be the newest one's."""
    known = global_ids[report.job]
    if report.global_id and report.global_id not in known:
        known.append(report.global_id)
    return known.index(report.global_id) if report.global_id else max(len(known) - 1, 0)


def _with_global_ids(reports: Iterator[Report]) -> Iterator[Report]:
    """Each event gets the id in the ad that follows it."""
    waiting: deque[Report] = deque()
    unnamed: dict[str | None, Report] = {}
    for report in reports:
        if report.event is not Event.ASSIGNED:
            unnamed[report.job] = report
        elif event := unnamed.pop(report.job, None):
            event.global_id = report.global_id
        waiting.append(report)
        if len(waiting) > _INTERLEAVED:
            yield waiting.popleft()
    yield from waiting


class Namesakes:
    def __init__(self, witness: Witness) -> None:
        self.witness = witness
        self._nodes = Nodes(witness.account.retries)
        self._others: Counter[str | None] = Counter()
        """How many runs of a shared id go on beside the witness's latest."""
        self._last_end: dict[str | None, Event] = {}
        self._shadows: dict[str | None, bytes] = {}
        self._silent: dict[tuple[str | None, bytes], tuple[Run | None, _Trouble, bool]] = {}
        """By job and pid, where a shadow stood when another spoke of that id."""

    def read(self, log: Log, reports: Iterator[Report]) -> None:
        witness = self.witness
        witness.file, witness.clock = log.name, log.clock
        if log.kind is Kind.SHADOW:
            reports = self._by_shadow(reports)
        elif log.kind in _EVENT_LOGS:
            reports = self._events(log, reports)
        for report in reports:
            HANDLERS[report.event](witness, report)

    def _by_shadow(self, reports: Iterator[Report]) -> Iterator[Report]:
        shadows, executes, exits = self._shadows, Event.EXECUTES, Event.SHADOW_EXITS
        for report in reports:
            is_again = report.event is executes and shadows.get(report.job) == report.shadow
            if is_again and self.witness.going_on(report.job):
                self.witness.node_executes(report)
                continue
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
        source = log.folder, log.stem, log.lines_before
        to_schedd = cache(lambda address: Submission(Origin(schedd=address), source))
        shared, submissions = self.witness.account.shared, self.witness.submissions
        latest, submitted, terminated = self.witness.latest, Event.SUBMITTED, Event.TERMINATED
        for report in reports:
            if report.job in shared:
                yield from () if report.event is submitted else self._of_shared_id(report)
            elif report.event is not submitted:
                yield report
                if report.event is terminated:
                    submissions.pop(report.job, None)
                    if self._nodes.queued:
                        self._nodes.terminate(log.name, report)
            elif report.place:
                if report.reason:
                    self._nodes.submit(log.name, report)
                if report.job in submissions or report.job in latest:
                    self._submit(report.job, to_schedd(report.place))
                else:
                    submissions[report.job] = to_schedd(report.place)

    def _submit(self, job: str | None, new: Submission) -> None:
        witness = self.witness
        known, run = witness.submissions.get(job), witness.latest.get(job)
        if known and known.origin == new.origin:
            return
        if known.source == new.source if known else run and run.fate not in (COMPLETED, REMOVED):
            witness.account.shared.add(job)  # Both are queued at once.
            witness.submissions.pop(job, None)
            return
        if run:
            witness.set_aside(job)
        witness.submissions[job] = new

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
            run = Run(job, None, None, None, None, None, now, stamp, None, (), RUNNING)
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
