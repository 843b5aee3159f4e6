"""What SchedLog, ShadowLog and StarterLog say of jobs' runs."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from protocol_model.inputs.logs.lines import ADDRESS, Meanings
from protocol_model.inputs.logs.reports import Event, Report

if TYPE_CHECKING:
    from protocol_model.inputs.logs.files import Log

_JOB = rb"(?P<job>\d+\.\d+)"
_REASON = rb"(?P<reason>.*)"
_PID = rb"(?P<pid>\d+)"
_NOWHERE = slice(0, 0)
_WHOLE_STATUS = 100


class _Meaning(Struct):
    """What a line reports, and where its fields are."""

    event: Event | None
    """None for a line that only tells how to read the next ones."""
    goes_on: bool
    """Whether the shadow stays, to run another job."""
    job: slice = _NOWHERE
    pid: slice = _NOWHERE
    place: slice = _NOWHERE
    code: slice = _NOWHERE
    reason: slice = _NOWHERE
    user: slice = _NOWHERE
    local_job: slice = _NOWHERE
    skipped_job: slice = _NOWHERE


def _parser(
    lead: bytes, *signs: tuple[Event | None, bytes]
) -> Callable[[bytes, int], _Meaning | None]:
    compiled = [(event, re.compile(b"%s(?:%s)" % (lead, sign))) for event, sign in signs]

    def parse(shape: bytes, start: int) -> _Meaning | None:
        for event, sign in compiled:
            if found := sign.match(shape, start):
                spans = {n: slice(*found.span(n)) for n, text in found.groupdict().items() if text}
                return _Meaning(event, b" reports job exit " in shape, **spans)
        return None

    return parse


_STARTED = rb"Started shadow for job " + _JOB + rb" on "
_SLOT = rb"(?P<place>\S+ " + ADDRESS + rb")"
_ITS_PID = rb"(?:,? \(shadow pid = " + _PID + rb")?"
_FOR = rb"\S* for (?P<user>[^\s,]+)" + _ITS_PID
_SHADOW = rb"Shadow pid " + _PID
_LOCAL = rb"Local starter pid " + _PID
_of_schedd = _parser(
    b"",
    (Event.RECONNECTED, _STARTED + rb"(?P<place>" + ADDRESS + rb")" + _FOR),
    (Event.EXECUTES_IN_PARALLEL, _STARTED + _SLOT + rb"\S* for DedicatedScheduler\S*" + _ITS_PID),
    (Event.EXECUTES, _STARTED + _SLOT + _FOR),
    (Event.EXECUTES, _SHADOW + rb" switching to job " + _JOB),
    (Event.EXECUTES, rb"Spawned local starter \(pid " + _PID + rb"\) for job " + _JOB),
    (None, rb"Successfully created sched universe process"),
    (None, rb"Starting add_shadow_birthdate\(" + _JOB + rb"\)"),
    (
        Event.SHADOW_EXITS,
        _SHADOW + rb"(?: for job " + _JOB + rb")?"  # Not for a parallel job.
        + rb" (?:exited with status|reports job exit reason) (?P<code>\d{1,4})",
    ),
    (
        Event.LOCAL_STARTER_EXITS,
        _LOCAL + rb" for job " + _JOB + rb" exited with status (?P<code>\d{1,4})",
    ),
    (
        Event.SCHEDULER_JOB_EXITS,
        rb"scheduler universe job \(" + _JOB + rb"\) pid \d+ "
        rb"(?:exited(?: with status (?P<code>\d{1,4}))?|(?P<reason>died with .*))",
    ),
    (Event.TROUBLE, rb"(?P<reason>Sending \w+ to (?:handler for )?\w+ universe job) " + _JOB),
    (Event.DISCONNECTED, rb"Sent signal \d+ to \S+ \[pid \d+\] for job " + _JOB),
    (Event.FINDS_NODES, rb"DedicatedScheduler creating Allocations for reconn.* \((?P<job>\d+)"),
    (Event.LEFT_THE_QUEUE, rb"ERROR fetching job \(" + _JOB + rb"\) status in check_zombie"),
    (Event.EXCEPTION, rb"(?P<reason>" + _LOCAL + rb" died with .*)"),
    (Event.EXCEPTION, rb"(?P<reason>" + _SHADOW + rb" died with .*)"),
    (Event.HELD, rb"Job " + _JOB + rb" put on hold: " + _REASON),
    (Event.HELD, rb"Putting job " + _JOB + rb" on hold"),
)  # fmt: skip
_of_shadow = _parser(
    rb"\(" + _JOB + rb"\) \(" + _PID + rb"\): ?",
    (Event.EXECUTES, rb"Request to run on (?P<place>.*) was ACCEPTED"),
    (None, rb"Request to run on .* was REFUSED|\S+: DCStartd::activateClaim: "),
    (Event.DISCONNECTED, rb"Trying to reconnect to disconnected job"),
    (Event.RECONNECTED, rb"Reconnect SUCCESS"),
    (Event.LOST, rb"Reconnect FAILED: " + _REASON),
    (Event.TROUBLE, rb"(?P<reason>Got SIG(?:TERM|QUIT))"),
    (Event.TROUBLE, rb"(?P<reason>File transfer failed)"),
    (Event.TROUBLE, rb"Requesting \w+ removal of job"),
    (Event.TROUBLE, rb"Job \S+ is being evicted(?: from (?P<place>\S+))?"),
    (Event.HELD, rb"Job \S+ going into Hold state \(code (?P<code>\d{1,4}),\S+ " + _REASON),
    (Event.REMOVED, rb"Job \S+ is being removed: " + _REASON),
    (Event.REQUEUED, rb"Job \S+ is being put back in the job queue: " + _REASON),
    (Event.TERMINATED, rb"Job \S+ terminated: "),
    (Event.EXCEPTION, rb'ERROR "(?P<reason>.*)" at line'),
    (Event.SHADOW_EXITS, rb"\*\*\*\* .*EXITING WITH STATUS (?P<code>\d{1,4})"),
)
_of_starter = _parser(
    rb"(?:\((?P<local_job>\d+\.\d+)\) +)?",
    (None, rb"DaemonCore: [Cc]ommand [Ss]ocket at (?P<place>" + ADDRESS + rb")"),
    (None, rb"Create_Process succeeded, pid=" + _PID),
    (None, rb"Runn+ing: .* start -a "),  # The process before was `docker create`.
    (None, rb"Job " + _JOB + rb" set to execute"),
    (Event.EXECUTES, rb"Starting a \w+ universe job with ID: " + _JOB),
    (Event.SUSPENDED, rb"Suspending all jobs"),
    (Event.CONTINUES, rb"Continuing all jobs"),
    (Event.EVICTED, rb"Got vacate code=(?P<code>\d{1,4}) subcode=\S+ reason=" + _REASON),
    (Event.EVICTED, rb"Shutdown(?:Graceful|Fast) all jobs|(?:Hold|Remove) all jobs"),
    (Event.EVICTED, rb"(?P<reason>Job was held due to OOM event: .*)"),
    (Event.EVICTED, rb"(?P<reason>Docker job has gone over memory.*)"),
    (Event.EVICTED, rb"(?P<reason>(?:Pre|Post) script failed.*)"),
    (Event.EVICTED, rb"(?P<reason>No reconnect from shadow for .*)"),
    (Event.EVICTED, rb"(?P<reason>Create_Process\(.*\) failed: .*|Failed to start (main )?job)"),
    (Event.EVICTED, rb"Skipping execution of Job (?P<skipped_job>\d+\.\d+) because of " + _REASON),
    (Event.EVICTED, rb"JICShadow::\S+ putting job on hold, (?P<reason>checkpoint failure .*)"),
    (Event.EVICTED, rb"JICShadow::\S+ (?P<reason>Sending mock terminate event)"),
    (Event.EXCEPTION, rb'ERROR "(?P<reason>.*)" at line'),
    (Event.PROCESS_EXITS, rb"Process exited, pid=" + _PID),
)
_STARTS = Event.EXECUTES, Event.RECONNECTED, Event.EXECUTES_IN_PARALLEL
_EXITS, _EVICTED = Event.PROCESS_EXITS, Event.EVICTED
_MEANINGS = Meanings(_of_schedd), Meanings(_of_shadow), Meanings(_of_starter)


def sched_log(shadows: dict[bytes, Report], log: "Log") -> Iterator[Report]:
    """Some lines name only the shadow, which may go on to run other jobs on its claim."""
    is_in_scheduler_universe = False
    for batch in log.batches(_MEANINGS[0]):
        for number, line, at in batch:
            if not at.event:  # Only the line after such a job's start names it.
                if is_in_scheduler_universe and at.job is not _NOWHERE:
                    job = line[at.job].decode()
                    yield Report(Event.SCHEDULER_JOB_STARTS, job, number, line, line)
                is_in_scheduler_universe = at.job is _NOWHERE
                continue
            pid, job = line[at.pid], line[at.job].decode()
            report = Report(at.event, job, number, line, line)
            if at.place is not _NOWHERE:
                report.place, report.user = line[at.place], line[at.user]
            elif known := shadows.get(pid) if at.goes_on else shadows.pop(pid, None):
                report.job, report.place, report.user = job or known.job, known.place, known.user
            if at.code is not _NOWHERE:
                report.code = int(line[at.code])
                if report.code < _WHOLE_STATUS and at.code.stop == len(line):
                    log.unread.add(number, line, hides=True)  # The file ends within the number.
            elif at.event in _STARTS:
                shadows[pid] = report
            else:
                report.reason = line[at.reason]
            if report.job:
                yield report
            else:  # The shadow started before the log does.
                log.unread.add(number, line, hides=True)


def shadow_log(log: "Log") -> Iterator[Report]:
    """A shadow that could not activate its claim says that the job is being evicted."""
    refused: set[bytes] = set()
    for batch in log.batches(_MEANINGS[1]):
        for number, line, at in batch:
            if at.event is None:
                refused.add(line[at.pid])
                continue
            if refused and line[at.pid] in refused:
                if at.event is Event.TROUBLE:
                    continue
                refused.remove(line[at.pid])
            job, place, code = line[at.job].decode(), line[at.place], int(line[at.code] or 0)
            yield Report(
                at.event, job, number, line, line, place, code, line[at.reason], b"", line[at.pid]
            )


class _Starter(Struct):
    """Where a starter stands. Only those of the local universe share a log."""

    place: bytes
    job: str | None = None
    main_pid: bytes = b""
    start: Report | None = None
    is_over: bool = False
    has_exited: bool = False


def starter_log(starters: dict[bytes, _Starter], log: "Log") -> Iterator[Report]:
    """Only the file's name tells the slot. `starters` go on from the log before."""
    named = re.search(r"StarterLog\.(slot[\d_]+)", log.name)
    slot = named[1].encode() + b"@ " if named else b""
    for batch in log.batches(_MEANINGS[2]):
        for number, line, at in batch:
            event, pid, local = at.event, line[at.pid], line[at.local_job]
            if not (now := starters.get(local)):
                now = starters[local] = _Starter(slot, local.decode() or None)
            if at.place is not _NOWHERE or at.job is not _NOWHERE:
                if now.start and not now.is_over:
                    yield Report(Event.VANISHED, now.job, number, line, line)
                place = slot + line[at.place] if at.job is _NOWHERE else now.place
                job = line[at.job].decode() or None
                now = starters[local] = _Starter(place, job)
                if event:
                    now.start = Report(event, job, number, line, line, place)
                    yield now.start
                continue
            # A starter learns only after the exit that the job was killed for its memory.
            is_own_verdict = event is _EVICTED and at.code is _NOWHERE and at.reason is not _NOWHERE
            if now.has_exited and (event is None or is_own_verdict):
                now.main_pid, now.is_over, now.has_exited = b"", False, False
                yield from [replace(now.start, event=Event.GOES_ON)] if now.start else ()
                yield from [Report(Event.SAVES, now.job, number, line, line)] if pid else ()
            if event is None:
                now.main_pid = now.main_pid or pid
            elif not now.is_over and (event is not _EXITS or now.main_pid in (b"", pid)):
                now.is_over = event is not Event.SUSPENDED and event is not Event.CONTINUES
                code, now.has_exited = int(line[at.code] or 0), event is _EXITS
                job = now.job or line[at.skipped_job].decode() or None
                yield Report(event, job, number, line, line, now.place, code, line[at.reason])
