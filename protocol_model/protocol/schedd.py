"""The schedd: it requests, activates, reuses and releases claims. (schedd.cpp)"""

from collections.abc import Callable

from protocol_model.history import changes
from protocol_model.protocol import (
    accountant,
    concurrency_limits,
    events,
    match_record,
    network,
    policy,
    shadows,
    slot,
)
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.match_record import RequestClaim, claim_id, records, stage
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import retirement, starter
from protocol_model.protocol.vocabulary import (
    SCHEDD,
    Approval,
    Id,
    Job,
    ReleaseInFlight,
    Retirement,
    Slot,
    Stage,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    Value,
    action,
    choose,
    exists,
    holds,
    ite,
    only_finitely_often,
    require,
    rule,
    send,
    tell,
)

HOLDS_DEAD_ID = "the schedd still has a match record with that stale id"


@rule
def are_siblings(j: Expr, k: Expr) -> Truth:
    """Only jobs of one submitter at one schedd may share a match."""
    owner = policy.submitter[policy.autocluster[j]]
    return policy.schedd[j] == policy.schedd[k] and policy.submitter[policy.autocluster[k]] == owner


@rule
def asks_for_match(j: Expr) -> Truth:
    """The schedd offers an idle job while it is below its cap. (scheduler_skipJob)"""
    return match_record.is_offered(j) and shadows.can_spawn_shadow(policy.schedd[j])


def _has_limits(j: Expr, charged: Value) -> Truth:
    return not policy.pool().recycling_considers_limits or concurrency_limits.of_job(j) == charged


@rule
def limits_allow(j: Expr, charged: Value) -> Truth:
    """The job names the very limits that the match was charged to. (qmgmt.cpp: FindRunnableJob)"""
    return _has_limits(j, charged)


@rule
def schedd_may_pick(s: Expr, j: Expr, ad_rank: Expr, charged: Value) -> Truth:
    """The job and the slot match, at no lower rank than the ad's. (qmgmt.cpp: FindRunnableJob)"""
    job = policy.autocluster[j]
    return (
        policy.START(s, job)
        and policy.REQUIREMENTS(s, job)
        and policy.rank_of(s, job) >= ad_rank
        and limits_allow(j, charged)
    )


def _limits_in_record(j: Expr) -> Value:
    """For some releases they were lost with the matched ad. (schedd.cpp: claimedStartd)"""
    gets_ad = policy.release_has(changes.GRANT_BRINGS_THE_AD)
    if gets_ad and not policy.release_has(changes.RECORD_KEEPS_LIMITS) and not is_unanswered(j):
        return None
    return concurrency_limits.of_job(j)


def _may_pick_for_record(j: Expr, next_job: Expr) -> Truth:
    s, rank = match_record.slot[j], match_record.ad_rank[j]
    return not records.lacks_slot_ad[j] and schedd_may_pick(s, next_job, rank, _limits_in_record(j))


@rule
def may_inherit(j: Expr, next_job: Expr) -> Truth:
    """An idle job of the same submitter fits the claim's slot. (qmgmt.cpp: FindRunnableJob)"""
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
            may_inherit(j, next_job)
            and policy.surely_accept_each_other(s, job)
            and policy.least_rank[policy.slot_type[s], job] >= match_record.ad_rank[j]
            and _has_limits(next_job, _limits_in_record(j))
        )

    return holds(lambda: not records.lacks_slot_ad[j] and exists(Job, is_next_job))


@rule
def request_for(s: Expr, j: Expr) -> RequestClaim:
    """What the schedd puts in REQUEST_CLAIM besides the claim id and the job's ad."""
    return RequestClaim()


@rule
def request_claim(s: Expr, j: Expr, with_id: Expr | Id) -> None:
    """The schedd makes a match record, and sends REQUEST_CLAIM. (schedd.cpp: contactStartd)"""
    stage[j], match_record.slot[j], claim_id[j] = Stage.REQUESTED, s, with_id
    text = f"REQUEST_CLAIM, {claim_id[j]} id"
    match_record.request.send(j, request_for(s, j), policy.schedd[j], policy.startd[s], text)


def _already_holds(s: Expr, j: Expr, given: Expr) -> Truth:
    """Dead ids are all stored alike, so whether one is a record's is a free choice."""

    def at_schedd(test: Callable[[Expr], Truth]) -> Expr:
        return exists(Job, lambda k: policy.schedd[k] == policy.schedd[j] and test(k))

    def may_have_it(k: Expr) -> Truth:
        held = match_record.slot[k]
        # A dynamic slot takes over its parent's id. Final draining spares that of a claim's record.
        return (slot.is_cut_from(held, s) and match_record.was_granted(k)) or (
            held == s and (claim_id[k] == Id.DEAD or policy.has(Feature.DRAIN))
        )

    if given != Id.DEAD:
        return at_schedd(lambda k: match_record.has_id(k, s, given))
    return at_schedd(may_have_it) and choose(HOLDS_DEAD_ID, s)


@rule
def receive_match(s: Expr, j: Expr, approval: Approval) -> None:
    """A schedd keeps one record for each id. (scheduler_handleMatch, AddMrec)"""
    given = fetched.claim_id[s]
    is_live = given != Id.DEAD
    if _already_holds(s, j, given):
        tell("The schedd already holds that claim id, and drops the match.")
        return
    tell("The schedd sends REQUEST_CLAIM.")
    match_record.approval[j] = ite(is_live, approval, Approval.NONE)
    match_record.same_claim[j] = ite(is_live, fetched.same_claim[s], False)
    match_record.ad_rank[j] = fetched.rank[s]
    records.made_on_old_count[j] = holds(
        lambda: accountant.missed_a_change.value and concurrency_limits.of_job(j)
    )
    request_claim(s, j, given)


@rule
def hear_refusal(j: Expr) -> None:
    """A schedd releases only claims that it was granted. (claimedStartd)"""
    match_record.delete(j)


@rule
def release(s: Expr, j: Expr) -> None:
    """The schedd deletes the record of a claim that it was granted, and says so. (unlinkMrec)"""
    events.release_sent(s, j)
    tell(f"The schedd sends RELEASE_CLAIM to {s}.")
    message = network.ReleaseClaim(kind=ReleaseInFlight.RELEASE)
    network.release.send(s, message, policy.schedd[j], policy.startd[s], "RELEASE_CLAIM")
    match_record.delete(j)


@rule
def start_job(s: Expr, j: Expr) -> None:
    """A shadow activates the claim, and a refusal ends it. (schedd.cpp: StartJob)"""
    match_record.has_leftovers[j] = False
    send(policy.schedd[j], policy.startd[s], f"ACTIVATE_CLAIM, job {j}")
    if not starter.activate_claim(s, j):
        release(s, j)


def _can_use_claim(s: Expr, j: Expr) -> Truth:
    return match_record.has_id(j, s, Id.CURRENT) and match_record.is_connected(j)


def _needs_job(j: Expr) -> Truth:
    return stage[j] == Stage.FINISHED or (
        stage[j] == Stage.GRANTED and not match_record.is_queued(j)
    )


@action(Slot, Job, by=SCHEDD, fair=Fairness.WEAK)
def activate(s: Expr, j: Expr) -> None:
    """The schedd starts a shadow, which activates a new claim. (schedd.cpp: StartJob)"""
    require(stage[j] == Stage.GRANTED, match_record.is_queued(j), _can_use_claim(s, j))
    tell(f"The schedd activates the claim on {s}, to start job {j}.")
    start_job(s, j)


@action(Slot, Job, Job, by=SCHEDD, fair=Fairness.WEAK, fair_per=["s", "j"])
def reuse_claim(s: Expr, j: Expr, next_job: Expr) -> None:
    """The schedd starts another job on a claim. (schedd.cpp: FindRunnableJobForClaim)

    Neither the negotiator, nor user priority, nor the schedd's cap has a part in it.
    """
    require(_needs_job(j), _can_use_claim(s, j))
    require(match_record.is_queued(j) if next_job == j else may_inherit(j, next_job))
    require(_may_pick_for_record(j, next_job))
    records.has_evicted.reset(j)
    if next_job != j:
        match_record.hand_over(j, next_job)
    tell(f"The schedd reuses the claim on {s}, to start job {next_job}.")
    start_job(s, next_job)


@action(Slot, Job, by=SCHEDD, fair=Fairness.WEAK)
def release_claim(s: Expr, j: Expr) -> None:
    """The schedd releases a claim that it has no job for. (schedd.cpp: FindRunnableJobForClaim)

    Where jobs are endless, the next may always come too late for the claim.
    """
    require(_needs_job(j), _can_use_claim(s, j))
    require(policy.pool().endless_jobs or not _surely_has_next_job(s, j))
    tell(f"The schedd has no job for the claim on {s}.")
    release(s, j)


@action(Slot, Job, by=SCHEDD)
def keep_claim_idle(s: Expr, j: Expr) -> None:
    """The schedd keeps a claim, as its last job asked. (schedd.cpp: FindRunnableJobForClaim)"""
    require(policy.has(Feature.KEEP_CLAIM_IDLE), stage[j] == Stage.FINISHED, _can_use_claim(s, j))
    tell(f"The schedd keeps the claim on {s} alive, with no job on it.")
    stage[j] = Stage.KEPT_IDLE


@action(Job, by=SCHEDD)
def stop_keeping_claim(j: Expr) -> None:
    """The schedd looks again for a job for a claim that it kept idle. (schedd.cpp: StartJobs)"""
    require(stage[j] == Stage.KEPT_IDLE)
    tell(f"The schedd stops keeping the claim on {match_record.slot[j]} idle.")
    stage[j] = Stage.FINISHED


@action(Slot, Job, Job, by=SCHEDD)
def claim_leftovers(s: Expr, j: Expr, k: Expr) -> None:
    """The schedd requests what is left of a partitionable slot. (schedd.cpp: claimedStartd)

    The grant of a dynamic slot brought the new id. No concurrency limit is charged for it.
    """
    require(match_record.has_leftovers[j], slot.is_cut_from(match_record.slot[j], s))
    require(are_siblings(j, k), asks_for_match(k), match_record.is_connected(j))
    require(
        slot.fits(s, policy.autocluster[k], slot.cpus[s]),
        schedd_may_pick(s, k, slot.current_rank[s], None),
    )
    tell(f"The schedd requests the leftovers of {s} for job {k}, without the negotiator.")
    match_record.has_leftovers[j] = False
    match_record.approval[k] = Approval.FREE_SLOT
    request_claim(s, k, Id.CURRENT)


def is_unanswered(j: Expr) -> Expr:
    """An OK may be on its way, but the schedd cannot know."""
    return stage[j].among(Stage.REQUESTED, Stage.WAITING, Stage.GRANTED)


@rule
def drop_record(j: Expr) -> None:
    """The schedd deletes a record, but sends no release: another may hold the id. (unlinkMrec)"""
    s = match_record.slot[j]
    if match_record.waits_for(j, s):
        close_connection(s)
    elif match_record.holds_claim(j, s) and (is_unanswered(j) or not match_record.is_connected(j)):
        slot.release_in_flight[s] = ReleaseInFlight.ABANDONED
    match_record.delete(j)


@rule
def close_connection(s: Expr) -> None:
    """A schedd withdraws a pending claim by closing the connection of its request."""
    slot.hang_up[s] = True


@action(Job, by=SCHEDD, fair=Fairness.STRONG, slow=True)
def request_times_out(j: Expr) -> None:
    """The schedd gives up on an unanswered request. (schedd.cpp: check_claim_request_timeouts)"""
    require(policy.has(Feature.REQUEST_TIMEOUT), is_unanswered(j), match_record.is_connected(j))
    s = match_record.slot[j]
    if not (stage[j] == Stage.WAITING and retirement.left(s) == Retirement.PROTECTED):
        only_finitely_often()  # Only retirement makes a startd slow.
    tell(f"REQUEST_CLAIM_TIMEOUT passes for job {j}, and the schedd gives up on {s}.")
    drop_record(j)


@rule
def reassign_request(j: Expr, next_job: Expr) -> None:
    """The request of a job that is gone passes to another, or is withdrawn. (abort_job_myself)"""
    s = match_record.slot[j]
    if next_job == j:
        require(not _surely_has_next_job(s, j))
        tell(f"The schedd withdraws its request from {s}.")
        drop_record(j)
    else:
        require(may_inherit(j, next_job), _may_pick_for_record(j, next_job))
        # A request that is under way carries the first job's ad, so only its like can stand in.
        require(stage[j] == Stage.WAITING or policy.autocluster[next_job] == policy.autocluster[j])
        tell(f"Job {next_job} takes over its match.")
        match_record.hand_over(j, next_job)
