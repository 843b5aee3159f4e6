"""Jobs' runs, from their ads in the history or the queue.

An ad tells of its job's last run, and only counts the others. An epoch ad tells of one run,
and so does an ad of a startd's history, which says "completed" however the run ended.
"""

import re
from collections import defaultdict
from functools import lru_cache
from math import inf

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.accounts import Account, cluster_of, place_of
from protocol_model.analyses.explain.causes import COMPLETED, HELD, REMOVED, REQUEUED, Weight, Why
from protocol_model.analyses.explain.results import (
    EVICTED,
    EXITED,
    LOST,
    RUNNING,
    SIGNALLED,
    Origin,
    Run,
)
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.job_ads import JobAd, job_ads
from protocol_model.inputs.logs.lines import Line, as_text, elapsed, local, written

_FATES = {1: REQUEUED, 3: REMOVED, 4: COMPLETED, 5: HELD}
_LATEST = 2**33
_PARALLEL_UNIVERSE = 11
_WITHOUT_SHADOW = 7, 12
"""The scheduler and local universes, in which every vacate is counted as before execution."""
_NOT_KEPT = Why(
    causes.UNKNOWN,
    Weight.NONE,
    "The job's ad only counts this run. Its event log, or `condor_history -epochs -long`, would "
    "tell of it.",
)
_NOT_RECONNECTED = Why(
    causes.FAILURE,
    Weight.GUESS,
    "A lease that expires gets this code too. The event log would tell.",
)
_COUNTED_AS = {0: _NOT_KEPT, 1008: _NOT_RECONNECTED}
"""By a code that comes without its reason."""
_COUNTED = "The job's ad only counts this run: it ended at some time before the one shown."


def account_of(log: Log, keeps_all: bool) -> Account:
    account, seen = Account(log.name, log.kind), set()
    for number, ad in job_ads(log):
        if ad.num_job_starts is None and (ad.job_status == 4 or not ad.job_current_start_date):
            log.unread.add(number, b"an ad without NumJobStarts", hides=True)
        starts = min(ad.num_job_starts or 0, ad.num_shadow_starts)
        may_be_cut_short = ad.job_status != 4 or ad.num_vacates_by_reason or ad.job_state
        if starts and not 0 < ad.job_current_start_date < _LATEST:
            log.unread.add(number, b"an ad of a job that ran, without the date", hides=True)
        elif (keeps_all or starts > 1 or may_be_cut_short) and (key := hash(ad)) not in seen:
            seen.add(key)  # Two listings may overlap.
            job = f"{ad.cluster_id}.{ad.proc_id}"
            _add(account, ad, job, starts, Line(log.name, number, f"the ad of job {job}".encode()))
    if doubtful := {(run.job, run.began) for run in account.runs if run.why}:
        twins = (run for run in account.runs if (run.job, run.began) in doubtful)
        # A run may have two epoch ads, and the later tells more.
        last = {(r.job, r.origin, r.began): r for r in sorted(twins, key=_lateness)}
        account.runs = [r for r in account.runs if last.get((r.job, r.origin, r.began), r) is r]
    exits = [run for run in account.runs if run.outcome is EXITED and not run.fate]
    newest: dict[tuple[str | None, Origin], float] = defaultdict(float)
    for run in account.runs if exits else ():
        newest[run.job, run.origin] = max(newest[run.job, run.origin], run.began or 0)
    for run in exits:
        if newest[run.job, run.origin] > (run.began or 0):
            run.why = causes.REPEATED if run.saved == inf else causes.PUT_BACK
            run.evicted, run.evicted_at = True, run.time
            run.outcome, run.fate = EVICTED, REQUEUED
    return account


def _lateness(run: Run) -> tuple[bool, float, bool]:
    return bool(run.code), run.seconds, bool(run.why)


def _moment(epoch: float) -> int:
    """0 if it is no date."""
    return local(epoch) if 0 < epoch < _LATEST else 0


@lru_cache(maxsize=1000)
def _submitter(owner: str, group: str) -> str | None:
    domain = owner.partition("@")[2]
    return as_text((f"{group}@{domain}" if group and domain else group or owner).encode()) or None


def _add(account: Account, ad: JobAd, job: str, starts: int, line: Line) -> None:
    is_over = ad.remote_host and ad.completion_date > 0
    of_startd = is_over and (ad.job_status == 3 or ad.job_state)
    is_one_run = of_startd or ad.epoch_write_date
    dated = ad.completion_date if of_startd else ad.epoch_write_date
    changed = _moment(dated or ad.entered_current_status)
    account.ends = max(account.ends, changed)
    is_stale = ad.epoch_write_date and ad.job_status == 1  # As a parallel job's shadow has it.
    fate = None if of_startd or is_stale else _FATES.get(ad.job_status)
    if fate in (HELD, REMOVED):
        reason = (ad.hold_reason if fate == HELD else ad.remove_reason).encode()
        is_by_policy = causes.why_of(causes.REMOVAL_CODE, reason).cause == causes.JOB_LIMIT
        if starts or fate == HELD or is_by_policy:
            account.statuses[job] = changed, fate, as_text(reason) or None
    if not (began := _moment(ad.job_current_start_date)):
        return
    if ad.job_universe == _PARALLEL_UNIVERSE:
        account.parallel.add(cluster_of(job))
    machine, slot = place_of((ad.remote_host or ad.last_remote_host).encode())
    user, since = _submitter(ad.user or ad.owner, ad.accounting_group), written(began)
    last = Run(job, user, machine, slot, began, since, began, since, None, (line,), RUNNING)
    last.origin = Origin(ad.global_job_id)
    if ad.vacate_reason_code in causes.REFUSALS or _was_refused_without_a_code(ad):
        starts += 1  # The last shadow started no run.
    else:
        account.runs.append(last)
    if not (fate or is_one_run) and ad.vacate_reason_code and _was_vacated(ad):
        fate = REQUEUED  # A parallel job may stay marked as running.
    if fate or is_one_run:
        _end(last, ad, fate, changed)
    if of_startd and not last.why and ad.job_status == 3:  # Its starter never reported.
        last.why, last.evicted, last.evicted_at = causes.UNTOLD, True, last.time
        last.outcome = EVICTED
    elif of_startd and not last.why and "signal" in ad.exit_reason:
        last.why, last.outcome = causes.UNTOLD, SIGNALLED  # Its own, or a hard kill.
    if not is_one_run and starts > 1:
        account.undated += _earlier(ad, last, starts - 1)


def _was_refused_without_a_code(ad: JobAd) -> bool:
    """Older releases have no vacate codes, and the date is still that of an earlier run."""
    is_stale = 0 < ad.job_current_start_executing_date < ad.job_current_start_date
    has_code = ad.vacate_reason_code or ad.hold_reason_code
    return bool(ad.epoch_write_date and not has_code and (is_stale or ad.num_job_starts == 0))


def _was_vacated(ad: JobAd) -> bool:
    return ad.last_vacate_time > ad.job_current_start_date and not ad.remote_host


def _end(run: Run, ad: JobAd, fate: str | None, changed: float) -> None:
    began, ended = run.began or changed, changed
    if fate and not ad.epoch_write_date:  # An epoch ad has the wall clock time of the run before.
        vacated = _moment(ad.last_vacate_time)
        if 0 <= ad.last_remote_wall_clock_time < _LATEST:  # It restarts when a shadow reconnects.
            stopped = ad.job_current_start_date + ad.last_remote_wall_clock_time
            ended = _moment(max(ad.last_vacate_time if vacated else 0, stopped)) or began
        elif vacated > began:
            ended = vacated
    run.ended = run.seconds = ended
    run.time, run.ran, run.outcome = written(ended), elapsed(began, ended), EXITED
    if fate == COMPLETED:
        run.fate = fate
        return
    if ad.job_last_checkpoint_time:
        run.saved = max(0, ad.job_last_checkpoint_time - ad.job_current_start_date)
    code, reason, is_prompt = ad.vacate_reason_code, ad.vacate_reason, changed - ended <= 2
    if not code or code == 1009:  # The shadow stopped the job, and says why elsewhere.
        if held := ad.hold_reason_code or (ad.last_hold_reason_code if fate else 0):
            if not fate or (fate == HELD and is_prompt) or (fate == REMOVED and not is_prompt):
                code, reason = held, ad.hold_reason or ad.last_hold_reason
        elif fate == REMOVED and is_prompt:
            code, reason = causes.REMOVAL_CODE, ad.remove_reason
        elif not code and fate == REQUEUED:
            reason = ad.requeue_reason
    if not (code or reason or fate):
        if not ad.epoch_write_date or _exited_by_itself(ad):
            run.saved = inf if ad.exit_code == 0 else run.saved
            return
        if not ad.exit_reason:  # Which its starter gives if it stops the job.
            run.why, run.outcome = causes.UNTOLD, LOST
            return
    run.why, run.code = causes.why_of(code, reason.encode()), code if 0 < code < _LATEST else None
    if reason and reason == ad.requeue_reason and ad.exit_code == 0:
        run.why, run.saved = causes.REPEATED, inf
    run.reason = as_text(reason.encode()) or None
    run.evicted, run.evicted_at, run.outcome = True, run.time, EVICTED
    is_held = code and code in (ad.hold_reason_code, fate and ad.last_hold_reason_code)
    is_open = not fate and (code < causes.FIRST_VACATE_CODE or code == 1009)  # Left to the schedd.
    run.fate = causes.fate_of(code) or (HELD if is_held else None if is_open else REQUEUED)
    if not (code or reason):
        run.why = _NOT_KEPT if fate == REMOVED and not is_prompt else run.why


def _exited_by_itself(ad: JobAd) -> bool:
    """A parallel job's completions are not counted."""
    if ad.num_job_completions:
        return "signal" not in ad.exit_reason
    return ad.exit_code is not None and not ad.exit_reason


def _counts(text: str) -> dict[str, int]:
    return {name.lower(): int(n) for name, n in re.findall(r"(\w+) = (\d{1,5})\b", text)}


@lru_cache(maxsize=1000)
def _codes(vacates: str, before_execution: str) -> tuple[int, ...]:
    early = _counts(before_execution)
    return tuple(
        code
        for name, times in _counts(vacates).items()
        if (code := causes.CODE_NAMED.get(name, 0)) != 1009 and not name.startswith("activation")
        for _ in range(times - early.get(name, 0))
    )


def _earlier(ad: JobAd, last: Run, count: int) -> list[Run]:
    """With the causes that the ad counts, in no order."""
    early = "" if ad.job_universe in _WITHOUT_SHADOW else ad.num_vacates_by_reason_pre_execution
    codes = list(_codes(ad.num_vacates_by_reason, early))
    if last.code in codes:
        codes.remove(last.code)
    is_completed = last.fate == COMPLETED
    requeued = ad.num_job_completions - is_completed if ad.requeue_reason else 0
    job, user, began = last.job, last.user, _moment(ad.job_start_date) or last.began
    runs, when, stamp = [], last.began or last.seconds, last.started_at or last.time
    for place in range(count):
        code = codes[place] if place < len(codes) else 0
        why = _COUNTED_AS.get(code) or causes.why_of(code, b"")
        if len(codes) <= place < len(codes) + requeued:
            why = causes.PUT_BACK
        run = Run(job, user, None, None, began, None, when, stamp, why, last.lines, EVICTED)
        run.ended, run.evicted, run.code = when, True, code or None
        run.fate = causes.fate_of(code) or REQUEUED
        run.notes, run.origin = () if why is _NOT_KEPT else (_COUNTED,), last.origin
        runs.append(run)
    runs[0].lost_in_all = max(0, ad.remote_wall_clock_time - (last.ran or 0))
    if not is_completed or ad.checkpoint_number is not None:
        runs[0].saved = max(
            0, ad.committed_time - ((last.ran or 0) if is_completed else last.saved)
        )
    runs[0].ran = (runs[0].lost_in_all or None) if count == 1 else None
    return runs
