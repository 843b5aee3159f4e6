"""Jobs that fail as they start. Nothing makes the negotiator or the startd remember it."""

from protocol_model.protocol import events, match_record, policy, schedd, slot
from protocol_model.protocol.match_record import records
from protocol_model.protocol.startd import starter
from protocol_model.protocol.vocabulary import SCHEDD, Failure, Job, JobStatus, Slot, State
from protocol_model.spec import Expr, Truth, action, require, rule, tell


def _can_fail(s: Expr, j: Expr, how: Failure) -> Truth:
    return (
        policy.may_fail[how][policy.autocluster[j]]
        and match_record.runs_on(j, s)
        and match_record.is_queued(j)
        and match_record.is_connected(j)
        and slot.state[s] == State.CLAIMED
        and slot.has_starter[s]
    )


def _fail(s: Expr, j: Expr, story: str) -> None:
    events.job_fails(j)
    tell(f"Job {j} fails on {s}, and {story}.")
    starter.starter_exited(s)


@action(Slot, Job, by=SCHEDD)
def failed_job_is_requeued(s: Expr, j: Expr) -> None:
    """The schedd requeues a failed job, and gives up its claim. (schedd.cpp: jobExitCode)"""
    require(_can_fail(s, j, Failure.REQUEUE))
    _fail(s, j, "goes back to the queue")
    if match_record.holds_claim(j, s):
        schedd.release(s, j)


@action(Slot, Job, by=SCHEDD)
def failed_job_is_held(s: Expr, j: Expr) -> None:
    """The schedd puts a failed job on hold, and keeps its claim. (schedd.cpp: jobExitCode)"""
    require(_can_fail(s, j, Failure.HOLD))
    _fail(s, j, "goes on hold")
    match_record.job_status[j] = JobStatus.HELD


@action(Slot, Job, by=SCHEDD)
def shadow_has_exception(s: Expr, j: Expr) -> None:
    """The schedd sees a job's shadow exit with an exception. (schedd.cpp: jobExitCode)"""
    require(_can_fail(s, j, Failure.SHADOW_EXCEPTION))
    _fail(s, j, "its shadow exits with an exception")
    if match_record.holds_claim(j, s):
        had_exception(s, j)


@rule
def had_exception(s: Expr, j: Expr) -> None:
    """The claim is tried again until it has had MAX_SHADOW_EXCEPTIONS. (HadException)"""
    if records.exceptions[j] + 1 >= policy.pool().max_shadow_exceptions:
        schedd.release(s, j)
    else:
        records.exceptions[j] += 1
