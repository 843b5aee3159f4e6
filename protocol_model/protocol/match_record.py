"""What a schedd knows of each job, and of the match that it holds for the job."""

from protocol_model.protocol import machine
from protocol_model.protocol.policy import schedd
from protocol_model.protocol.vocabulary import (
    SCHEDD,
    Approval,
    Health,
    Id,
    Job,
    JobStatus,
    Rank,
    Schedd,
    Slot,
    Stage,
)
from protocol_model.spec import Channel, Expr, Field, Record, Records, Truth, Value, Variable, rule

schedd_health = Variable("schedd.health", Health, Schedd, owner=SCHEDD)
job_status = Variable("job.status", JobStatus, Job, owner=SCHEDD, survives_restart=True)


class MatchRecord(Record):
    """What a schedd keeps of a job's match. (match_rec)"""

    stage = Field(Stage)
    slot = Field(Slot)
    claim_id = Field(Id)
    ad_rank = Field(Rank)
    """CurrentRank in the slot ad that is stored with the record."""
    has_leftovers = Field(bool)
    """The grant came with the id that the partitionable slot still has."""
    approval = Field(Approval)
    """Only properties read it, and only until the request has arrived."""
    same_claim = Field(bool)
    """Likewise. The ad that the negotiator judged describes the claim that the slot still has."""


class RequestClaim(Record):
    """REQUEST_CLAIM. Its slot and its claim id are those of the job's match record."""


records = Records("match", MatchRecord, Job, owner=SCHEDD)
stage, slot, claim_id, ad_rank = records.stage, records.slot, records.claim_id, records.ad_rank
has_leftovers, approval, same_claim = records.has_leftovers, records.approval, records.same_claim

request = Channel("request", RequestClaim, Job, holds=lambda j: stage[j] == Stage.REQUESTED)


def delete(j: Expr) -> None:
    request.lose(j)
    records.reset(j)


def hand_over(j: Expr, next_job: Expr) -> None:
    request.copy(j, next_job)
    records[next_job] = records[j]
    delete(j)


def forget_approval(j: Expr) -> None:
    approval.reset(j)
    same_claim.reset(j)


def is_queued(j: Expr) -> Expr:
    return job_status[j] == JobStatus.QUEUED


def can_reach(j: Expr, s: Expr) -> Truth:
    """Whether the job's schedd and the slot's startd can talk."""
    return schedd_health[schedd[j]] == Health.UP and machine.is_reachable(s)


def is_connected(j: Expr) -> Truth:
    """Whether the job's schedd is up, and can reach the slot of the job's match, if it has one."""
    return can_reach(j, slot[j])


@rule
def is_offered(j: Expr) -> Truth:
    """The job is runnable and has no match record. (qmgmt.cpp: Runnable)"""
    return is_queued(j) and stage[j] == Stage.NONE and schedd_health[schedd[j]] == Health.UP


def has_id(j: Expr, s: Expr, role: Value) -> Truth:
    return slot[j] == s and claim_id[j] == role


def was_granted(j: Expr) -> Expr:
    return stage[j].among(Stage.GRANTED, Stage.RUNNING, Stage.FINISHED, Stage.KEPT_IDLE)


def lacks_claim(j: Expr) -> Truth:
    return is_queued(j) and not was_granted(j)


def holds_claim(j: Expr, s: Expr) -> Truth:
    return has_id(j, s, Id.CURRENT) and was_granted(j)


def runs_on(j: Expr, s: Expr) -> Truth:
    return has_id(j, s, Id.CURRENT) and stage[j] == Stage.RUNNING


def waits_for(j: Expr, s: Expr) -> Truth:
    return has_id(j, s, Id.PREEMPTING) and stage[j] == Stage.WAITING
