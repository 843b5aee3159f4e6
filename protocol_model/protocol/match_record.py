"""What a schedd knows of each job, and of the match that it holds for the job."""

from protocol_model.protocol import machine, policy
from protocol_model.protocol.policy import schedd
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.vocabulary import (
    SCHEDD,
    Approval,
    Cause,
    Exceptions,
    Health,
    Id,
    Job,
    JobStatus,
    Rank,
    Schedd,
    Slot,
    Stage,
)
from protocol_model.spec import (
    Channel,
    Expr,
    Field,
    Record,
    Records,
    Truth,
    Value,
    Variable,
    each,
    exists,
    holds,
    rule,
)

schedd_health = Variable("schedd.health", Health, Schedd, owner=SCHEDD)
"""Whether it runs, and whether the other daemons can reach it."""
job_status = Variable("job.status", JobStatus, Job, owner=SCHEDD, survives_restart=True)
"""Whether the job is still to run. An idle job and a running one are both queued."""


class MatchRecord(Record):
    """What a schedd keeps of a job's match. (match_rec)"""

    stage = Field(Stage)
    """How far the match has got."""
    slot = Field(Slot)
    """The slot that it is for."""
    claim_id = Field(Id)
    """The id that the schedd holds."""
    ad_rank = Field(Rank)
    """CurrentRank in the slot ad that is stored with the record."""
    has_leftovers = Field(bool)
    """The grant came with the id that the partitionable slot still has."""
    lacks_slot_ad = Field(bool)
    """The record was rebuilt after a restart."""
    exceptions = Field(Exceptions)
    """How many shadows have had an exception on this claim."""
    is_making_room = Field(bool)
    """The startd has the request, and is killing the dynamic slots that it names."""
    approval = Field(Approval)
    """Only properties read it, and only until the request has arrived."""
    same_claim = Field(bool)
    """Likewise. The ad that the negotiator judged describes the claim that the slot still has."""
    has_evicted = Field(bool)
    """Only properties read it. A job was evicted to make room for this one, which may fail."""
    made_on_old_count = Field(bool)
    """Likewise. The job names a limit, and the accountant had missed a change."""


class Victim(Record):
    """A dynamic slot that a match and its request name, to be killed. (PreemptDslotClaims)"""

    approval = Field(Approval)
    """NONE if it is not named."""
    claim_id = Field(Id)
    ad_rank = Field(Rank)
    """Only properties read it and the next, as in the match record."""
    same_claim = Field(bool)


class RequestClaim(Record):
    """REQUEST_CLAIM. Its slot and its claim id are those of the job's match record."""


_LASTING = ("stage", "slot", "claim_id", "made_on_old_count")
records = Records("match", MatchRecord, Job, owner=SCHEDD, survives_restart=_LASTING)
"""Each job's. Only that of a running job outlives its schedd, as attributes of the job."""
stage, slot, claim_id, ad_rank = records.stage, records.slot, records.claim_id, records.ad_rank
has_leftovers, approval, same_claim = records.has_leftovers, records.approval, records.same_claim

request = Channel("request", RequestClaim, Job, holds=lambda j: stage[j] == Stage.REQUESTED)
"""Each job's REQUEST_CLAIM, until it arrives."""
victims = Records("match.victim", Victim, Job, Slot, owner=SCHEDD)
"""Those of each job's request."""


def names_victims(j: Expr) -> Truth:
    return policy.pool().preempts_dynamic_slots and exists(
        Slot, lambda d: victims.approval[j, d] != Approval.NONE
    )


def forget_victims(j: Expr) -> None:
    if policy.pool().preempts_dynamic_slots:
        for d in each(Slot):
            victims.reset(j, d)


@rule
def delete(j: Expr) -> None:
    """The schedd forgets a job's match. (schedd.cpp: DelMrec)"""
    request.lose(j)
    records.reset(j)
    forget_victims(j)


@rule
def hand_over(j: Expr, next_job: Expr) -> None:
    """The match record passes to another job. (schedd.cpp: SetMrecJobID)"""
    request.copy(j, next_job)
    records[next_job] = records[j]
    if policy.pool().preempts_dynamic_slots:
        for d in each(Slot):
            victims[next_job, d] = victims[j, d]
    delete(j)


def forget_approval(j: Expr) -> None:
    approval.reset(j)
    same_claim.reset(j)


def note_eviction(s: Expr, cause: Value) -> None:
    def may_fail(j: Expr) -> Truth:
        return any(table[policy.autocluster[j]] for table in policy.may_fail.values())

    for j in each(Job, where=lambda j: may_fail(j) and preempts(j, s)):
        records.has_evicted[j] = holds(lambda: cause in (Cause.RANK, Cause.USER_PRIORITY))


def may_be_forgotten() -> bool:
    """Whether a schedd that is up can have lost its record of a claim."""
    return policy.has(
        Feature.REQUEST_TIMEOUT, Feature.CONDOR_RM, Feature.CONDOR_HOLD, Feature.SCHEDD_RESTART
    )


def schedd_is_up(j: Expr) -> Expr:
    return schedd_health[schedd[j]] == Health.UP


def has_a_schedd_up(job: Expr) -> Expr:
    return exists(Job, lambda j: policy.autocluster[j] == job and schedd_is_up(j))


def is_queued(j: Expr) -> Expr:
    return job_status[j] == JobStatus.QUEUED


def can_reach(j: Expr, s: Expr) -> Truth:
    """Whether the job's schedd and the slot's startd can talk."""
    return schedd_is_up(j) and machine.is_reachable(s)


def is_connected(j: Expr) -> Truth:
    """Whether the job's schedd is up, and can reach the slot of the job's match, if it has one."""
    return can_reach(j, slot[j])


@rule
def is_offered(j: Expr) -> Truth:
    """The job is runnable and has no match record. (qmgmt.cpp: Runnable)"""
    return is_queued(j) and stage[j] == Stage.NONE and schedd_is_up(j)


def has_id(j: Expr, s: Expr, role: Value) -> Truth:
    return slot[j] == s and claim_id[j] == role


def was_granted(j: Expr) -> Expr:
    return stage[j].among(
        Stage.GRANTED, Stage.RUNNING, Stage.FINISHED, Stage.KEPT_IDLE, Stage.RECONNECTING
    )


def lacks_claim(j: Expr) -> Truth:
    return is_queued(j) and not was_granted(j)


def holds_claim(j: Expr, s: Expr) -> Truth:
    return has_id(j, s, Id.CURRENT) and was_granted(j)


def runs_on(j: Expr, s: Expr) -> Truth:
    return has_id(j, s, Id.CURRENT) and stage[j] == Stage.RUNNING


def waits_for(j: Expr, s: Expr) -> Truth:
    return has_id(j, s, Id.PREEMPTING) and stage[j] == Stage.WAITING


def preempts(j: Expr, s: Expr) -> Truth:
    """The job is the slot's pending claim, or the one that its parent is making room for."""
    return waits_for(j, s) or (records.is_making_room[j] and slot[j] == policy.parent[s])
