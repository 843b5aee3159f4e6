"""Jobs' runs, from their ads in the history or the queue.

An ad tells of its job's last run, and only counts the others. An epoch ad tells of one run,
and so does an ad of a startd's history, which says "completed" however the run ended.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.accounts import Account, place_of
from protocol_model.analyses.explain.causes import COMPLETED, HELD, REMOVED, REQUEUED, Weight, Why
from protocol_model.analyses.explain.results import EVICTED, EXITED, RUNNING, Run
from protocol_model.errors import BadInput
from protocol_model.inputs.ads import Ad, ads_in
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import Line, as_text, local, written

_NAMES = """
    ClusterId ProcId JobStatus User Owner AccountingGroup EnteredCurrentStatus JobStartDate
    JobCurrentStartDate RemoteHost LastRemoteHost RemoteWallClockTime LastRemoteWallClockTime
    NumJobStarts NumShadowStarts NumVacatesByReason NumVacatesByReasonPreExecution VacateReason
    VacateReasonCode HoldReason HoldReasonCode LastHoldReason LastHoldReasonCode RemoveReason
    RequeueReason NumJobCompletions LastVacateTime EpochWriteDate EpochAdType CommittedTime
    JobState CompletionDate ExitReason
""".split()  # noqa: SIM905
_READ = frozenset(name.lower() for name in _NAMES)
_READ_LINE = re.compile(rf"\n(?:{'|'.join(_NAMES)}) = .*".encode())
_FATES = {1: REQUEUED, 3: REMOVED, 4: COMPLETED, 5: HELD}
_MOST_RUNS = 100_000
_LATEST = 2**33
_BETWEEN_ADS = re.compile(rb"\n(?![A-Z])(?:[ \t]*|\*\*\*.*|-- .*|[\[\],])(?=\n)")
_NOT_KEPT = Why(
    causes.UNKNOWN,
    Weight.NONE,
    "The job's ad only counts this run. Its event log, or `condor_history -epochs -long`, would "
    "tell of it.",
)
_RAN_AGAIN = Why(causes.FAILURE, Weight.GUESS, "The job ended by itself, and then ran again.")
_COUNTED = "The job's ad only counts this run: it ended at some time before the one shown."


def account_of(log: Log, keeps_all: bool) -> Account:
    account = Account(log.name, log.kind)
    for number, ad in _ads(log):
        if ad.string("epochadtype") not in ("", "EPOCH"):
            continue
        job = f"{ad.text('clusterid')}.{ad.text('procid')}"
        starts = int(min(ad.number("numjobstarts"), ad.number("numshadowstarts", _MOST_RUNS + 1)))
        if not (re.fullmatch(r"\d+\.\d+", job) and "jobstatus" in ad and starts <= _MOST_RUNS):
            log.unread.add(number, b"an ad without a job's id and status", hides=True)
        elif starts and not _moment(ad, "jobcurrentstartdate"):
            log.unread.add(number, b"an ad of a job that ran, without the date", hides=True)
        elif keeps_all or starts > 1 or _may_be_cut_short(ad):
            _add(account, ad, job, starts, Line(log.name, number, f"the ad of job {job}".encode()))
    ended = {(run.job, run.began) for run in account.runs if run.why}  # It may have two epoch ads.
    account.runs = [run for run in account.runs if run.why or (run.job, run.began) not in ended]
    exits = [run for run in account.runs if run.outcome is EXITED and not run.fate]
    newest: dict[str | None, float] = defaultdict(float)
    for run in account.runs if exits else ():
        newest[run.job] = max(newest[run.job], run.began or 0)
    for run in exits:
        if newest[run.job] > (run.began or 0):
            run.why, run.evicted, run.evicted_at = _RAN_AGAIN, True, run.time
            run.outcome, run.fate = EVICTED, REQUEUED
    return account


def _may_be_cut_short(ad: Ad) -> bool:
    return ad.text("jobstatus") != "4" or "numvacatesbyreason" in ad or "jobstate" in ad


def _is_of_a_startd(ad: Ad) -> bool:
    is_over = "remotehost" in ad and _moment(ad, "completiondate") is not None
    return is_over and (ad.text("jobstatus") == "3" or "jobstate" in ad)


def _ads(log: Log) -> Iterator[tuple[int, Ad]]:
    """One that cannot be read does not cost the others."""
    texts, number, text = _texts(log), 0, b""

    def one_by_one() -> Iterator[bytes]:
        nonlocal number, text
        for number, text in texts:  # noqa: B007
            lines = _READ_LINE.findall(text)  # Most others are unique, and slow to pass over.
            is_as_printed = len(lines) > 3 and text.count(b"\n") <= text.count(b" = ")
            yield (b"".join(lines) if is_as_printed else text) + b"\n\n"

    while True:
        try:
            for ad in ads_in(one_by_one(), log.name, _READ):
                yield number, ad
            return
        except BadInput as error:
            if error.line is None:
                raise
            log.unread.add(number, f"an ad: {error.cause}".encode(), hides=True)


def _texts(log: Log) -> Iterator[tuple[int, bytes]]:
    for number, chunk in log.chunks(b"", b"***", b","):
        if not chunk.isascii():  # Names that differ only in bytes that are not UTF-8 stay apart.
            text = chunk.replace(b"\xef\xbb\xbf", b"").decode(errors="surrogateescape")
            chunk = re.sub("[\udc80-\udcff]", lambda b: f"%{ord(b[0]) % 256:X}", text).encode()
        for piece in _BETWEEN_ADS.split(b"\n" + chunk + b"\n"):
            if len(piece) > 1:
                yield number, piece
            number += piece.count(b"\n") + 1


def _moment(ad: Ad, *names: str) -> float | None:
    for name in names:
        if name in ad.places and 0 < (epoch := ad.number(name)) < _LATEST:
            return local(epoch)
    return None


def _add(account: Account, ad: Ad, job: str, starts: int, line: Line) -> None:
    owner = ad.string("user") or ad.string("owner")
    group, domain = ad.string("accountinggroup"), owner.partition("@")[2]
    user = as_text((f"{group}@{domain}" if group and domain else group or owner).encode()) or None
    of_startd = _is_of_a_startd(ad)
    is_one_run = of_startd or "epochwritedate" in ad
    dated = "completiondate" if of_startd else "epochwritedate"
    changed = _moment(ad, dated, "enteredcurrentstatus") or 0
    account.ends = max(account.ends, changed)
    fate = None if of_startd else _FATES.get(int(ad.number("jobstatus")))
    if fate in (HELD, REMOVED):
        reason = ad.string("holdreason" if fate == HELD else "removereason").encode()
        if starts or fate == HELD or causes.why_of(0, reason).cause == causes.JOB_LIMIT:
            account.statuses[job] = changed, fate, as_text(reason) or None
    if (began := _moment(ad, "jobcurrentstartdate")) is None:
        return
    machine, slot = place_of((ad.string("remotehost") or ad.string("lastremotehost")).encode())
    since = written(began)
    last = Run(job, user, machine, slot, began, since, began, since, None, [line], RUNNING)
    if ad.number("vacatereasoncode") in causes.REFUSALS:
        starts += 1  # The last shadow started no run.
    else:
        account.runs.append(last)
    if fate or is_one_run:
        _end(last, ad, fate, changed)
    if of_startd and not last.why and ad.text("jobstatus") == "3":  # Its starter never reported.
        last.why, last.evicted, last.evicted_at = causes.UNTOLD, True, last.time
        last.outcome = EVICTED
    elif of_startd and not last.why and "signal" in ad.string("exitreason"):
        last.why, last.outcome = causes.UNTOLD, "died on a signal"  # Its own, or a hard kill.
    if not is_one_run:
        account.undated += _earlier(ad, last, starts)


def _end(run: Run, ad: Ad, fate: str | None, changed: float) -> None:
    began = run.began or changed
    length = ad.number("lastremotewallclocktime", -1) if fate else -1
    vacated = _moment(ad, "lastvacatetime") or 0
    run.ended = run.seconds = (
        began + length
        if 0 <= length < _LATEST
        else vacated
        if fate and vacated > began
        else changed
    )
    run.time, run.ran, run.outcome = written(run.ended), max(0, run.ended - began), EXITED
    code, reason = int(ad.number("vacatereasoncode")), ad.string("vacatereason")
    is_prompt = changed - run.ended <= 2
    if fate == COMPLETED:
        run.fate = fate
        return
    if not code or code == 1009:  # The shadow stopped the job, and says why elsewhere.
        if held := int(
            ad.number("holdreasoncode") or (fate and ad.number("lastholdreasoncode")) or 0
        ):
            if not fate or (fate == HELD and is_prompt) or (fate == REMOVED and not is_prompt):
                code, reason = held, ad.string("holdreason") or ad.string("lastholdreason")
        elif fate == REMOVED and is_prompt:
            code, reason = causes.REMOVAL_CODE, ad.string("removereason")
        elif not code and fate == REQUEUED:
            reason = ad.string("requeuereason")
    if not (code or reason or fate):
        return
    run.why, run.code = causes.why_of(code, reason.encode()), code if 0 < code < _LATEST else None
    run.reason = as_text(reason.encode()) or None
    run.evicted, run.evicted_at, run.outcome = True, run.time, EVICTED
    is_hold = 0 < code < causes.FIRST_VACATE_CODE
    run.fate = causes.fate_of(code) or (HELD if is_hold else REQUEUED if code or fate else None)
    if not (code or reason):
        run.why = _NOT_KEPT if fate == REMOVED and not is_prompt else run.why


@lru_cache(maxsize=1000)
def _counts(text: str) -> dict[str, int]:
    return {name.lower(): int(n) for name, n in re.findall(r"(\w+) = (\d{1,5})\b", text)}


def _earlier(ad: Ad, last: Run, starts: int) -> list[Run]:
    """With the causes that the ad counts, in no order."""
    if starts < 2:
        return []
    early = _counts(ad.text("numvacatesbyreasonpreexecution"))
    codes = [
        code
        for name, times in _counts(ad.text("numvacatesbyreason")).items()
        if (code := causes.CODE_NAMED.get(name, 0)) != 1009 and not name.startswith("activation")
        for _ in range(times - early.get(name, 0))
    ]
    if last.code in codes:
        codes.remove(last.code)
    requeue = ad.string("requeuereason").encode()
    requeued = int(ad.number("numjobcompletions")) - (last.fate == COMPLETED) if requeue else 0
    began = _moment(ad, "jobstartdate") or last.began
    lost = (
        ad.number("remotewallclocktime")
        - (last.ran or 0)
        - (0 if last.fate == COMPLETED else ad.number("committedtime"))
    )
    runs, when = [], last.began or last.seconds
    stamp = written(when)
    for place in range(starts - 1):
        code = codes[place] if place < len(codes) else 0
        why = causes.why_of(code, b"") if code else _NOT_KEPT
        if len(codes) <= place < len(codes) + requeued:
            why = causes.DIED
        run = Run(
            last.job,
            last.user,
            None,
            None,
            began,
            None,
            when,
            stamp,
            why,
            [*last.lines],
            EVICTED,
        )
        run.ended, run.evicted, run.fate, run.code = when, True, REQUEUED, code or None
        run.notes = () if why is _NOT_KEPT else (_COUNTED,)
        runs.append(run)
    runs[0].lost_in_all = max(0, lost)
    runs[0].ran = runs[0].lost_in_all if starts == 2 else None
    return runs
