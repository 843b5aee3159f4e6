"""Jobs that could run get to run. Limits and quotas are taken not to stand in the way for ever."""

from protocol_model.protocol import ads, claim_ids, events, machine, match_record, policy, slot
from protocol_model.protocol.vocabulary import (
    Id,
    Job,
    Layout,
    Retirement,
    Slot,
    Stage,
    State,
)
from protocol_model.spec import Expr, Liveness, NeverStuck, Truth, at, exists, in_state


def _waits(s: Expr, j: Expr) -> Truth:
    return match_record.lacks_claim(j) and match_record.can_reach(j, s)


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
    free = slot.state[s].among(State.OWNER, State.UNCLAIMED, State.MATCHED)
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
    lost = given != claim_ids.advertised(other) or match_record.has_id(rival, other, given)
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
    "If a free slot and a waiting job match, then eventually the slot is used or the job runs, "
    "unless the job loses races for other slots again and again.",
    whenever=slot_idles_beside_a_job,
    eventually=[slot_or_job_is_taken, dynamic_slot_is_claimed, *LOSES_A_RACE],
)


def _outranks_the_claim(s: Expr, j: Expr) -> Truth:
    rank = policy.least_rank[policy.slot_type[s], policy.autocluster[j]]
    return (
        policy.pool().considers_preemption
        and slot.state[s] == State.CLAIMED
        and slot.retirement[s] == Retirement.OVER
        and rank > slot.true_rank[s]
        and _waits(s, j)
        and _would_take(s, j)
    )


@in_state(Slot, Job)
def job_outranks_a_claim(s: Expr, j: Expr) -> Truth:
    """A job waits that a slot surely takes and ranks above its claim, which is past retirement."""
    return _outranks_the_claim(s, j)


@in_state(Slot, Job)
def outranked_claim_yields(s: Expr, j: Expr) -> Truth:
    """That claim ends, or the job gets another."""
    return not _outranks_the_claim(s, j)


rank_wins = Liveness(
    "rank-wins",
    "With preemption on, a claim past its retirement does not keep out for ever a job that the "
    "slot ranks higher, whatever the users' priorities, unless that job for ever loses races for "
    "other slots.",
    whenever=job_outranks_a_claim,
    eventually=[outranked_claim_yields, *LOSES_A_RACE],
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
    "A matched job eventually starts, or is offered to the negotiator again.",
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

    return match_record.is_queued(j) and exists(Slot, is_meant_for_it)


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
    "Whatever has happened, each job that is not finished can still come to run.",
    whenever=job_is_unfinished,
    eventually=[job_runs_or_is_finished],
)
