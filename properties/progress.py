"""Jobs that could run get to run. Shares and quotas are taken not to stand in the way for ever."""

from protocol_model.protocol import (
    ads,
    claim_ids,
    concurrency_limits,
    events,
    machine,
    match_record,
    policy,
    slot,
)
from protocol_model.protocol.vocabulary import (
    Activity,
    Id,
    Job,
    Layout,
    Limit,
    Retirement,
    Slot,
    Stage,
    Startd,
    State,
)
from protocol_model.spec import (
    SLOW_TIMERS,
    Expr,
    Liveness,
    NeverStuck,
    Truth,
    at,
    exists,
    forall,
    holds,
    in_state,
    ite,
    total,
)


def _is_within_cap(j: Expr) -> Truth:
    def is_rival(k: Expr) -> Truth:
        has_match = match_record.stage[k] != Stage.NONE
        return k != j and policy.schedd[k] == policy.schedd[j] and has_match

    cap = policy.pool().max_jobs_running
    return cap is None or total(Job, lambda k: ite(holds(lambda: is_rival(k)), 1, 0)) < cap


def _waits(s: Expr, j: Expr) -> Truth:
    """A job that its schedd's cap or a concurrency limit truly holds back does not count."""
    return (
        match_record.lacks_claim(j)
        and match_record.can_reach(j, s)
        and _is_within_cap(j)
        and concurrency_limits.leave_room_for(j)
    )


def _would_take(s: Expr, j: Expr) -> Truth:
    job = policy.autocluster[j]
    return (
        policy.surely_accept_each_other(s, job)
        and policy.IS_OWNER.surely_not(s)
        and slot.fits(s, job, slot.cpus[s])
        and not machine.is_draining(s)
        and not machine.is_shutting_down(s)
    )


def _idle_beside(s: Expr, j: Expr) -> Truth:
    free = slot.state[s].among(State.OWNER, State.UNCLAIMED, State.MATCHED, State.DRAINED)
    return free and _waits(s, j) and _would_take(s, j)


@in_state(Slot, Job)
def slot_idles_beside_a_job(s: Expr, j: Expr) -> Truth:
    """A slot is free while a job waits that it would take, whatever the free choices are."""
    return _idle_beside(s, j)


@in_state(Slot, Job)
def slot_or_job_is_taken(s: Expr, j: Expr) -> Truth:
    """The slot is claimed, or the job gets a claim."""
    return not _idle_beside(s, j)


@at(events.state_changes, Slot)
def dynamic_slot_is_claimed(
    d: Expr, old: Expr, _from: Expr, new: Expr, _to: Expr, s: Expr
) -> Truth:
    """A dynamic slot is cut from it."""
    return slot.is_cut_from(d, s) and old == State.OWNER and new == State.CLAIMED


@at(events.matched, Slot, Job)
def match_comes_too_late(other: Expr, j: Expr, approval: Expr, s: Expr, rival: Expr) -> Truth:
    """The job is matched to another slot that has changed hands, or is about to."""
    given = ads.fetched.claim_id[other]
    lost = not claim_ids.is_advertised(other, given) or match_record.has_id(rival, other, given)
    never_had_a_chance = ads.fetched.same_claim[other] and given.among(Id.CURRENT, Id.DEAD)
    return other != s and lost and not never_had_a_chance


def _requests_elsewhere(j: Expr, other: Expr, s: Expr) -> Truth:
    return other != s and match_record.slot[j] == other and match_record.stage[j] == Stage.REQUESTED


@at(events.request_accepted, Slot, Job)
def rival_gets_there_first(other: Expr, rival: Expr, s: Expr, j: Expr) -> Truth:
    """A rival overtakes its request for another slot."""
    return rival != j and _requests_elsewhere(j, other, s)


@at(events.state_changes, Slot, Job)
def claim_ends_first(
    other: Expr, old: Expr, _from: Expr, new: Expr, _to: Expr, s: Expr, j: Expr
) -> Truth:
    """The claim that it means to preempt there ends first."""
    return old == State.PREEMPTING and new != old and _requests_elsewhere(j, other, s)


# A wait that goes on raises `whenever` anew, so only losing races for ever excuses it.
# The question `no-job-loses-every-race` shows that this can happen.
LOSES_A_RACE = (match_comes_too_late, rival_gets_there_first, claim_ends_first)

no_idle_slot_beside_a_waiting_job = Liveness(
    "no-idle-slot-beside-a-waiting-job",
    "If a free slot and a waiting job surely match, then eventually the slot is claimed or the job "
    "gets a claim, unless the job is held back by a limit or keeps losing races for other slots.",
    whenever=slot_idles_beside_a_job,
    eventually=[slot_or_job_is_taken, dynamic_slot_is_claimed, *LOSES_A_RACE],
)


def _idles_for_no_reason(s: Expr, j: Expr) -> Truth:
    """Only a timer can end the wait for a retiring slot, or for a startd that has gone silent."""
    all_answer = forall(Startd, machine.is_reachable)
    return _idle_beside(s, j) and match_record.stage[j] != Stage.WAITING and all_answer


@in_state(Slot, Job)
def slot_idles_while_all_is_well(s: Expr, j: Expr) -> Truth:
    """Every startd is up, and a slot is free while a job is idle that it surely takes."""
    return _idles_for_no_reason(s, j)


@in_state(Slot, Job)
def slot_or_job_moves_on(s: Expr, j: Expr) -> Truth:
    """With no slow timer, the slot is claimed, or the job gets a claim or waits for one."""
    return not _idles_for_no_reason(s, j)


progress_needs_no_slow_timer = Liveness(
    "progress-needs-no-slow-timer",
    "While every startd is up, a free slot and an idle job that surely match do not both wait for "
    "a timer of five minutes or more, or for ever, unless the job keeps losing races.",
    whenever=slot_idles_while_all_is_well,
    eventually=[slot_or_job_moves_on, dynamic_slot_is_claimed, *LOSES_A_RACE],
    without=[SLOW_TIMERS],
)


def _outranks_the_claim(s: Expr, j: Expr) -> Truth:
    rank = policy.least_rank[policy.slot_type[s], policy.autocluster[j]]
    return (
        policy.pool().considers_preemption
        and slot.state[s] == State.CLAIMED
        and rank > slot.true_rank[s]
        and _waits(s, j)
        and _would_take(s, j)
    )


@in_state(Slot, Job)
def job_outranks_a_claim(s: Expr, j: Expr) -> Truth:
    """A job waits that a slot surely takes, and surely ranks above its claim."""
    return _outranks_the_claim(s, j)


@in_state(Slot, Job)
def outranked_claim_yields(s: Expr, j: Expr) -> Truth:
    """That claim ends, or the job gets another."""
    return not _outranks_the_claim(s, j)


@at(events.state_changes)
def claim_is_preempted(s: Expr, old: Expr, _from: Expr, new: Expr, _to: Expr) -> Truth:
    """That claim ends, and another takes its place at once."""
    return old == State.CLAIMED and new == State.PREEMPTING


def _has_worklife(s: Expr) -> Truth:
    return not policy.WORKLIFE_OVER.surely_not(s)


@at(events.job_starts)
def retirement_begins_anew_within_worklife(s: Expr, starting: Expr) -> Truth:
    """Another job with a retirement time starts on the claim, until CLAIM_WORKLIFE is over."""
    kinds = policy.slot_type[s], policy.autocluster[starting]
    retires = policy.first_retirement[kinds] != Retirement.OVER or policy.retirement_varies[kinds]
    return retires and _has_worklife(s) and not policy.WORKLIFE_OVER.surely(s)


@in_state(Slot)
def last_job_need_never_retire(s: Expr) -> Truth:
    """The claim cannot go on from job to job, but this job's retirement may have no end."""
    varies = policy.retirement_varies[policy.slot_type[s], slot.client[s]]
    return (
        slot.retirement[s] != Retirement.OVER
        and (varies or slot.activity[s] == Activity.SUSPENDED)
        and (_has_worklife(s) or policy.pool().considers_early_preemption)
    )


rank_wins = Liveness(
    "rank-wins",
    "With preemption on, no claim keeps out for ever a job that the slot ranks higher, whatever "
    "the users' priorities, unless one job's retirement has no end, or the waiting job is held "
    "back by a limit or keeps losing races for other slots. A CLAIM_WORKLIFE is taken to end.",
    whenever=job_outranks_a_claim,
    eventually=[
        outranked_claim_yields,
        claim_is_preempted,
        retirement_begins_anew_within_worklife,
        last_job_need_never_retire,
        *LOSES_A_RACE,
    ],
)


@at(events.matched)
def job_is_matched(s: Expr, j: Expr, approval: Expr) -> Truth:
    """A job is matched."""
    return True


@in_state(Job)
def job_runs_or_is_offered(j: Expr) -> Truth:
    """It starts, or is offered to the negotiator again."""
    gone = not match_record.is_queued(j) or not match_record.is_connected(j)
    return gone or match_record.stage[j] == Stage.RUNNING or match_record.is_offered(j)


matched_job_starts_or_is_offered_again = Liveness(
    "matched-job-starts-or-is-offered-again",
    "A matched job that stays queued at a working schedd eventually starts, or is idle again.",
    whenever=job_is_matched,
    eventually=[job_runs_or_is_offered],
)


def _has_work_left(j: Expr) -> Truth:
    """Else the job is finished with, as far as this pool goes."""

    def is_meant_for_it(s: Expr) -> Truth:
        job = policy.autocluster[j]
        in_service = slot.state[s] != State.ABSENT and not policy.is_kind(s, Layout.DYNAMIC)
        return (
            in_service
            and match_record.can_reach(j, s)
            and not machine.is_draining(s)
            and not machine.is_shutting_down(s)
            and policy.surely_accept_each_other(s, job)
            and policy.IS_OWNER.surely_not(s)
            and slot.fits(s, job, policy.slot_cpus[policy.slot_type[s]])
        )

    def fits_in(limit: Expr) -> Truth:
        return policy.increment[concurrency_limits.of_job(j), limit] <= policy.limit_max[limit]

    is_allowed = policy.pool().max_jobs_running != 0 and forall(Limit, fits_in)
    return match_record.is_queued(j) and is_allowed and exists(Slot, is_meant_for_it)


@in_state(Job)
def job_is_unfinished(j: Expr) -> Truth:
    """A job is in the queue, and a slot would take it, whatever the free choices are."""
    return _has_work_left(j)


@in_state(Job)
def job_runs_or_is_finished(j: Expr) -> Truth:
    """It runs."""
    return match_record.stage[j] == Stage.RUNNING or not _has_work_left(j)


pool_never_gets_stuck = NeverStuck(
    "pool-never-gets-stuck",
    "Whatever has happened, a queued job can still come to run while a slot in service surely "
    "takes it.",
    whenever=job_is_unfinished,
    eventually=[job_runs_or_is_finished],
)
