"""Opens the files, puts rotated logs back together, and says what could not be used."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

from protocol_model.analyses.explain.accounts import READERS, Account
from protocol_model.analyses.explain.clocks import settle_order_of_dates
from protocol_model.analyses.explain.namesakes import accounts_of
from protocol_model.analyses.explain.results import Run
from protocol_model.analyses.explain.startd import Startd
from protocol_model.errors import BadInput
from protocol_model.inputs.logs.files import Log, Unread, Unreadable, logs_in, skim
from protocol_model.inputs.logs.lines import Clock, Order, has_year, is_same_host, local
from protocol_model.inputs.logs.parts import Kind

UNUSED = {Kind.UNKNOWN, Kind.OTHER_DAEMON}
OF_MATCHES = Kind.NEGOTIATOR, Kind.SCHED
LONGEST_GAP = 3600
"""Seconds between two StartLogs that are taken for one rotated log."""
_MOST_RIVALS = 200
"""Logs that one may go on from. A cluster may have a log for each of its thousands of jobs."""
_EXPECTED = (
    "a job's event log, a StartLog, ShadowLog, StarterLog or SchedLog, or the output of "
    "`condor_history -long`"
)
_SUBMITTED = re.compile(rb"000 \(\S+\)")
_START_DATE = re.compile(rb'(?i)JobCurrentStartDate"?\s*[=:] ?(\d{9,10})\b')

Chains = dict[Kind, list[list[Log]]]


def open_all(
    paths: Sequence[Path], opened: ExitStack, progress: Callable[[int], None]
) -> tuple[list[Log], list[Unreadable]]:
    """Oldest first. Dates without a year are placed near those of a log that has one."""
    if not paths:
        raise BadInput(f"no log is given: expected {_EXPECTED}")
    logs, unreadable = [], []
    for path in {os.path.realpath(p): p for p in paths}.values():
        try:
            logs += logs_in(path, opened)
        except Unreadable as error:
            unreadable.append(error)
    timed = [log for log in logs if log.first_line and log.kind not in UNUSED]
    settle_order_of_dates(timed, _some_time(timed, logs))
    near = _some_time(timed, logs)
    for log in logs:
        log.clock, log.progress = Clock(near, log.clock.order), progress
    logs.sort(
        key=lambda log: (log.clock(log.first_line) if log.first_line else 0, not log.looks_older)
    )
    return logs, unreadable


def _some_time(timed: Sequence[Log], logs: Sequence[Log]) -> float:
    def start(log: Log) -> float:
        return Clock(order=log.clock.order)(log.first_line)

    if dated := next((log for log in timed if has_year(log.first_line)), None):
        return start(dated)
    near = _date_of_ads(logs) or max((log.leap_day for log in timed), default=0)
    return near or (start(timed[0]) if timed else 0)


def _date_of_ads(logs: Sequence[Log]) -> int:
    texts = (log.opening() for log in logs if log.kind is Kind.JOB_ADS)
    found = next(filter(None, map(_START_DATE.search, texts)), None)
    return local(int(found[1])) if found else 0


def chains(logs: Sequence[Log]) -> Chains:
    """A log goes on from one of its kind that ends before it: best its namesake in its folder."""
    found: Chains = defaultdict(list)
    ends: dict[Log, float] = {}
    named: dict[tuple[Kind, str, str], list[list[Log]]] = defaultdict(list)
    for log in logs:
        chain: list[Log] = []
        namesakes = named[log.kind, log.folder, log.stem]
        if log.kind is Kind.START or log.kind in READERS:
            begins, ends[log] = log.clock(log.first_line), log.clock(log.last_line)
            log.clock(log.first_line)
            near = namesakes[-_MOST_RIVALS:] + found[log.kind][-_MOST_RIVALS:]
            before = (c for c in near if _may_follow(log, c, begins - ends[c[-1]]))
            chain = max(before, key=lambda c: (*_likeness(log, c[-1]), ends[c[-1]]), default=chain)
        if not chain:
            found[log.kind].append(chain)
        if not (chain and all(_likeness(log, chain[-1]))):
            namesakes.append(chain)
        chain.append(log)
    return found


def _may_follow(log: Log, chain: Sequence[Log], gap: float) -> bool:
    if log.kind is Kind.START:
        host = chain[-1].host or chain[0].host
        return 0 <= gap <= LONGEST_GAP and is_same_host(log.host, host)
    if gap < -2 or all(_likeness(log, chain[-1])):
        return gap >= -2
    if log.kind is Kind.EVENTS and gap <= 0:  # A job's own log begins within the global one.
        submitted = _SUBMITTED.match(log.opening())
        return not (submitted and submitted[0] in chain[-1].opening(from_the_end=True))
    return log.kind is not Kind.STARTER


def _likeness(log: Log, other: Log) -> tuple[bool, bool]:
    return log.folder == other.folder, log.stem == other.stem


def accounts(of_kind: Mapping[Kind, Sequence[Sequence[Log]]], has_startd: bool) -> list[Account]:
    """Of every log that tells of runs, but for the StartLogs."""
    chained = [chain for kind in (*READERS, Kind.JOB_ADS) for chain in of_kind.get(kind, ())]
    keeps_all, found = has_startd or len(chained) > 1, []
    for chain in chained:
        if chain[0].kind is Kind.JOB_ADS:
            from protocol_model.analyses.explain.job_ads import account_of  # Few need its reader.

            found.append(account_of(chain[0], keeps_all))
        else:
            found += accounts_of(chain, keeps_all)
    return found


def drop_repeats(of_startds: Sequence[Account]) -> None:
    """A copy or an excerpt of a StartLog tells of the same runs again. The longest log stands."""
    if len(of_startds) < 2:
        return
    told: dict[tuple[str | None, str], list[Run]] = defaultdict(list)
    for account in sorted(of_startds, key=lambda account: -len(account.runs)):
        account.runs = [
            run
            for run in account.runs
            if not any(_is_repeat(run, other) for other in told.get(_moment(run), ()))
        ]
        for run in account.runs:
            if run.job:
                told[_moment(run)].append(run)


def _moment(run: Run) -> tuple[str | None, str]:
    return run.slot, run.evicted_at or run.time


def _is_repeat(run: Run, other: Run) -> bool:
    """Without its job's id, it may be another machine's run unless both name the same one."""
    if run.job:
        return run.job == other.job and is_same_host(run.machine, other.machine)
    return run.machine is not None and run.machine == other.machine


def finish(
    logs: Sequence[Log],
    startds: Sequence[Startd],
    read: Sequence[Account],
    unreadable: Sequence[Unreadable],
) -> list[Unread]:
    """What could not be read. There must be something that could."""
    if not (startds or read):
        if unreadable:
            raise unreadable[0]
        if any(log.kind is Kind.NEGOTIATOR for log in logs):
            raise BadInput(f"tells only of matches. Give {_EXPECTED} too", logs[0].name)
        if not logs[0].size:
            raise BadInput(f"is empty: expected {_EXPECTED}", logs[0].name)
        raise BadInput(
            f"is no log that `explain` knows: expected {_EXPECTED}, as UTF-8 text with lines such "
            "as `12/31/26 21:05:07 slot1: Changing activity: Idle -> Busy`. Look for a prefix "
            "before the time, as syslog adds, or for a date in another style",
            logs[0].name,
        )
    if not read and not any(log.says_anything for startd in startds for log in startd.logs):
        raise BadInput("no line is about a slot. Give the StartLog before it too", startds[0].name)
    for log in logs:
        if not log.line_count:
            skim(log)
    for log in {log.name: log for log in sorted(logs, key=attrgetter("lines_before"))}.values():
        if failure := log.unread_in_file.failure:
            rest = f"this and all later lines: {failure}".encode()
            log.unread_in_file.add(log.lines_before + log.line_count + 1, rest, hides=True)
    return list({log.name: log.unread_in_file for log in logs}.values())


def kinds(logs: Sequence[Log]) -> dict[str, str]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for log in logs:
        found[log.name]["matches" if log.kind in OF_MATCHES else log.kind.value] = None
    return {name: ", ".join(each) for name, each in found.items()}


def warnings(logs: Sequence[Log], has_startd: bool) -> Iterator[str]:
    for name, failure in {log.name: log.unread_in_file.failure for log in logs}.items():
        if failure:
            yield f"{name} cannot be read to its end: {failure}. The rest may tell of an eviction."
    for name, order in dict.fromkeys((log.name, log.clock.order) for log in logs):
        if order not in (None, Order.MONTH_FIRST):
            yield f"{name} was read with {order}."
    unused = UNUSED if has_startd else {*UNUSED, Kind.NEGOTIATOR}
    used = {log.name for log in logs if log.kind not in unused}
    for name, log in {log.name: log for log in logs if log.name not in used}.items():
        if log.kind is Kind.NEGOTIATOR:
            yield f"{name} was not used: its matches mean something only beside a StartLog."
        else:
            what = "is no log that `explain` knows" if log.size else "is empty"
            what = "is another daemon's log" if log.kind is Kind.OTHER_DAEMON else what
            yield f"{name} {what}, and was not used."
