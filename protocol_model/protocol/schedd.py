"""The schedd: it requests, activates, reuses and releases claims. (schedd.cpp)"""

from protocol_model.protocol import match_record, network, policy, slot
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.match_record import RequestClaim, claim_id, stage
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import starter
from protocol_model.protocol.startd.commands import command
from protocol_model.protocol.vocabulary import (
    ADMIN,
    SCHEDD,
    Approval,
    Id,
    Job,
    JobStatus,
    ReleaseInFlight,
    Retirement,
    Slot,
    Stage,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    exists,
    ite,
    only_finitely_often,
    require,
    rule,
    send,
    tell,
)


def are_siblings(j: Expr, k: Expr) -> Truth:
    owner = policy.submitter[policy.autocluster[j]]
    return policy.schedd[j] == policy.schedd[k] and policy.submitter[policy.autocluster[k]] == owner


def schedd_may_pick(s: Expr, j: Expr, ad_rank: Expr) -> Truth:
    """Whether the schedd may pick this job for a slot. (qmgmt.cpp: FindRunnableJob)"""
    job = policy.autocluster[j]
    return (
        policy.START(s, job) and policy.REQUIREMENTS(s, job) and policy.rank_of(s, job) >= ad_rank
    )


def _may_inherit(j: Expr, next_job: Expr) -> Truth:
    s, job = match_record.slot[j], policy.autocluster[next_job]
    return (
        are_siblings(j, next_job)
        and match_record.is_offered(next_job)
        and slot.fits(s, job, slot.cpus[s])
    )


def _surely_has_next_job(s: Expr, j: Expr) -> Expr:
    def is_next_job(next_job: Expr) -> Truth:
        job = policy.autocluster[next_job]
        return (
            _may_inherit(j, next_job)
            and policy.surely_accept_each_other(s, job)
            and policy.least_rank[policy.slot_type[s], job] >= match_record.ad_rank[j]
        )

    return exists(Job, is_next_job)


@rule
def request_for(s: Expr, j: Expr) -> RequestClaim:
    """What the schedd puts in REQUEST_CLAIM besides the claim id and the job's ad."""
    return RequestClaim()


def _request(s: Expr, j: Expr, with_id: Expr | Id) -> None:
    stage[j], match_record.slot[j], claim_id[j] = Stage.REQUESTED, s, with_id
    text = f"REQUEST_CLAIM, {claim_id[j]} id"
    match_record.request.send(j, request_for(s, j), policy.schedd[j], policy.startd[s], text)


@rule
def receive_match(s: Expr, j: Expr, approval: Approval) -> None:
    """A schedd keeps one record for each id. (scheduler_handleMatch, AddMrec)"""
    given = fetched.claim_id[s]
    is_live = given != Id.DEAD
    if is_live and exists(
        Job, lambda k: policy.schedd[k] == policy.schedd[j] and match_record.has_id(k, s, given)
    ):
        tell("The schedd already holds that claim id, and drops the match.")
        return
    tell("The schedd sends REQUEST_CLAIM.")
    match_record.approval[j] = ite(is_live, approval, Approval.NONE)
    match_record.same_claim[j] = ite(is_live, fetched.same_claim[s], False)
    match_record.ad_rank[j] = fetched.rank[s]
    _request(s, j, given)


@rule
def hear_refusal(j: Expr) -> None:
    """A schedd releases only claims that it was granted. (claimedStartd)"""
    match_record.delete(j)


def _release(s: Expr, j: Expr) -> None:
    tell(f"The schedd sends RELEASE_CLAIM to {s}.")
    release = network.ReleaseClaim(kind=ReleaseInFlight.RELEASE)
    network.release.send(s, release, policy.schedd[j], policy.startd[s], "RELEASE_CLAIM")
    match_record.delete(j)


def _start_job(s: Expr, j: Expr) -> None:
    match_record.has_leftovers[j] = False
    send(policy.schedd[j], policy.startd[s], f"ACTIVATE_CLAIM, job {j}")
    if not starter.activate_claim(s, j):
        _release(s, j)


def _require_claim(s: Expr, j: Expr) -> None:
    require(match_record.has_id(j, s, Id.CURRENT), match_record.is_connected(j))


def _needs_job(j: Expr) -> Truth:
    return stage[j] == Stage.FINISHED or (
        stage[j] == Stage.GRANTED and not match_record.is_queued(j)
    )


@action(Slot, Job, by=SCHEDD, fair=Fairness.WEAK)
def activate(s: Expr, j: Expr) -> None:
    """(StartJob)"""
    require(stage[j] == Stage.GRANTED, match_record.is_queued(j))
    _require_claim(s, j)
    tell(f"The schedd activates the claim on {s}, to start job {j}.")
    _start_job(s, j)


@action(Slot, Job, Job, by=SCHEDD, fair=Fairness.WEAK, fair_per=["s", "j"])
def reuse_claim(s: Expr, j: Expr, next_job: Expr) -> None:
    """Neither the negotiator nor user priority has a part in it. (FindRunnableJobForClaim)"""
    require(_needs_job(j))
    _require_claim(s, j)
    require(match_record.is_queued(j) if next_job == j else _may_inherit(j, next_job))
    require(schedd_may_pick(s, next_job, match_record.ad_rank[j]))
    if next_job != j:
        match_record.hand_over(j, next_job)
    tell(f"The schedd reuses the claim on {s}, to start job {next_job}.")
    _start_job(s, next_job)


@action(Slot, Job, by=SCHEDD, fair=Fairness.WEAK)
def release_claim(s: Expr, j: Expr) -> None:
    """Where jobs are endless, the next may always come too late for the claim."""
    require(_needs_job(j))
    _require_claim(s, j)
    require(policy.pool().endless_jobs or not _surely_has_next_job(s, j))
    tell(f"The schedd has no job for the claim on {s}.")
    _release(s, j)


@action(Slot, Job, by=SCHEDD)
def keep_claim_idle(s: Expr, j: Expr) -> None:
    require(policy.has(Feature.KEEP_CLAIM_IDLE), stage[j] == Stage.FINISHED)
    _require_claim(s, j)
    tell(f"The schedd keeps the claim on {s} alive, with no job on it.")
    stage[j] = Stage.KEPT_IDLE


@action(Job, by=SCHEDD)
def stop_keeping_claim(j: Expr) -> None:
    require(stage[j] == Stage.KEPT_IDLE)
    tell(f"The schedd stops keeping the claim on {match_record.slot[j]} idle.")
    stage[j] = Stage.FINISHED


@action(Slot, Job, Job, by=SCHEDD)
def claim_leftovers(s: Expr, j: Expr, k: Expr) -> None:
    """The grant of a dynamic slot brings the partitionable slot's new id. (claimedStartd)"""
    require(match_record.has_leftovers[j], slot.is_cut_from(match_record.slot[j], s))
    require(are_siblings(j, k), match_record.is_offered(k), match_record.is_connected(j))
    require(
        slot.fits(s, policy.autocluster[k], slot.cpus[s]),
        schedd_may_pick(s, k, slot.current_rank[s]),
    )
    tell(f"The schedd requests the leftovers of {s} for job {k}, without the negotiator.")
    match_record.has_leftovers[j] = False
    match_record.approval[k] = Approval.FREE_SLOT
    _request(s, k, Id.CURRENT)


def is_unanswered(j: Expr) -> Expr:
    """An OK may be on its way, but the schedd cannot know."""
    return stage[j].among(Stage.REQUESTED, Stage.WAITING, Stage.GRANTED)


def drop_record(j: Expr) -> None:
    """Without a release, so that no other schedd's claim on the same id is hurt. (unlinkMrec)"""
    s = match_record.slot[j]
    if match_record.waits_for(j, s):
        close_connection(s)
    elif match_record.holds_claim(j, s):
        slot.release_in_flight[s] = ReleaseInFlight.ABANDONED
    match_record.delete(j)


@rule
def close_connection(s: Expr) -> None:
    slot.hang_up[s] = True


@action(Job, by=SCHEDD, fair=Fairness.STRONG)
def request_times_out(j: Expr) -> None:
    """(check_claim_request_timeouts)"""
    require(policy.has(Feature.REQUEST_TIMEOUT), is_unanswered(j), match_record.is_connected(j))
    s = match_record.slot[j]
    if not (stage[j] == Stage.WAITING and slot.retirement[s] == Retirement.PROTECTED):
        only_finitely_often()  # Only retirement makes a startd slow.
    tell(f"REQUEST_CLAIM_TIMEOUT passes for job {j}, and the schedd gives up on {s}.")
    drop_record(j)


@action(Job, Job, by=ADMIN)
def condor_rm(j: Expr, next_job: Expr) -> None:
    """`next_job` takes over a request that is unanswered; it is the job itself if none does."""
    command(Feature.CONDOR_RM, f"Someone runs condor_rm on job {j}.", policy.schedd[j])
    require(match_record.is_queued(j), match_record.is_connected(j))
    match_record.job_status[j] = JobStatus.REMOVED
    if stage[j].among(Stage.REQUESTED, Stage.WAITING):
        reassign_request(j, next_job)
    else:
        require(next_job == j)


@rule
def reassign_request(j: Expr, next_job: Expr) -> None:
    s = match_record.slot[j]
    if next_job == j:
        require(not _surely_has_next_job(s, j))
        tell(f"The schedd withdraws its request from {s}.")
        drop_record(j)
    else:
        require(_may_inherit(j, next_job), schedd_may_pick(s, next_job, match_record.ad_rank[j]))
        # A request that is under way carries the first job's ad, so only its like can stand in.
        require(stage[j] == Stage.WAITING or policy.autocluster[next_job] == policy.autocluster[j])
        tell(f"Job {next_job} takes over its match.")
        match_record.hand_over(j, next_job)


@action(Slot, Job, by=ADMIN)
def condor_vacate_job(s: Expr, j: Expr) -> None:
    """It goes through the schedd, so the startd sees only a starter's exit and a release."""
    command(
        Feature.CONDOR_VACATE_JOB, f"Someone runs condor_vacate_job on job {j}.", policy.schedd[j]
    )
    require(match_record.runs_on(j, s), match_record.is_connected(j))
    require(slot.state[s] == State.CLAIMED, slot.has_starter[s])
    starter.starter_exited(s)
    if match_record.holds_claim(j, s):
        _release(s, j)
