"""What users and periodic expressions do to the jobs in a schedd's queue."""

from protocol_model.protocol import match_record, policy, schedd, slot
from protocol_model.protocol.match_record import job_status, stage
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import starter
from protocol_model.protocol.startd.commands import command
from protocol_model.protocol.vocabulary import ADMIN, SCHEDD, Job, JobStatus, Slot, Stage, State
from protocol_model.spec import Expr, Truth, action, require, rule, tell


@action(Job, Job, by=ADMIN)
def condor_rm(j: Expr, next_job: Expr) -> None:
    """A user or a periodic expression removes a job. (schedd.cpp: abort_job_myself)

    `next_job` takes over a request that is unanswered. It is the job itself if none does.
    """
    require(match_record.is_queued(j), match_record.is_connected(j))
    command(Feature.CONDOR_RM, f"Someone runs condor_rm on job {j}.", policy.schedd[j])
    abort_job(j, next_job, JobStatus.REMOVED)


@action(Job, Job, by=ADMIN)
def condor_hold(j: Expr, next_job: Expr) -> None:
    """A user or a periodic expression puts a job on hold. (schedd.cpp: holdJob)"""
    require(match_record.is_queued(j), match_record.is_connected(j))
    command(Feature.CONDOR_HOLD, f"Someone runs condor_hold on job {j}.", policy.schedd[j])
    abort_job(j, next_job, JobStatus.HELD)


@rule
def abort_job(j: Expr, next_job: Expr, status: JobStatus) -> None:
    """A running job is stopped, and its claim stays with the schedd. (abort_job_myself)"""
    job_status[j] = status
    if stage[j].among(Stage.REQUESTED, Stage.WAITING):
        schedd.reassign_request(j, next_job)
    else:
        require(next_job == j)


def _can_be_released(j: Expr) -> Truth:
    """A job that is released while its shadow still runs must wait for that to exit."""
    stopped = not stage[j].among(Stage.RUNNING, Stage.RECONNECTING)
    return job_status[j] == JobStatus.HELD and stopped and match_record.schedd_is_up(j)


@action(Job, by=ADMIN)
def condor_release(j: Expr) -> None:
    """A user releases a held job, which is idle again. (schedd.cpp: releaseJob)"""
    require(_can_be_released(j))
    command(Feature.CONDOR_HOLD, f"Someone runs condor_release on job {j}.", policy.schedd[j])
    job_status[j] = JobStatus.QUEUED


@action(Job, by=SCHEDD)
def periodic_release(j: Expr) -> None:
    """The schedd releases a held job by its own policy. (schedd.cpp: PeriodicExprEval)"""
    require(policy.has(Feature.PERIODIC_RELEASE), _can_be_released(j))
    tell(f"A periodic expression releases job {j}.")
    job_status[j] = JobStatus.QUEUED


@action(Slot, Job, by=ADMIN)
def condor_vacate_job(s: Expr, j: Expr) -> None:
    """A user has the schedd stop a running job and give up its claim. (schedd.cpp: actOnJobs)

    The startd sees only a starter's exit and a release.
    """
    story = f"Someone runs condor_vacate_job on job {j}."
    command(Feature.CONDOR_VACATE_JOB, story, policy.schedd[j])
    require(match_record.runs_on(j, s), match_record.is_connected(j))
    require(slot.state[s] == State.CLAIMED, slot.has_starter[s])
    starter.starter_exited(s)
    if match_record.holds_claim(j, s):
        schedd.release(s, j)
