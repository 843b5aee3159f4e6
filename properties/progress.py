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


def _waits(j: Expr) -> Truth:
    return (
        match_record.is_queued(j)
        and not match_record.was_granted(j)
        and match_record.is_connected(j)
    )


def _would_take(s: Expr, j: Expr) -> Truth:
    job = policy.autocluster[j]
    return (
        policy.surely_accept_each_other(s, job)
        and policy.IS_OWNER.surely_not(s)
        and slot.fits(s, job, slot.cpus[s])
        and not machine.is_draining()
        and not machine.is_shutting_down()
    )


def _idle_beside(s: Expr, j: Expr) -> Truth:
    free = slot.state[s].among(State.OWNER, State.UNCLAIMED, State.MATCHED)
    return free and _waits(j) and _would_take(s, j)


@in_state(Slot, Job)
def slot_idles_beside_a_job(s: Expr, j: Expr) -> Truth:
    """A slot is free while a job that it would take waits."""
    return _idle_beside(s, j)


@in_state(Slot, Job)
def slot_or_job_is_taken(s: Expr, j: Expr) -> Truth:
    """The slot is claimed, or the job gets a claim."""
    return not _idle_beside(s, j)


@at(events.state_changes)
def dynamic_slot_is_claimed(d: Expr, old: Expr, _from: Expr, new: Expr, _to: Expr) -> Truth:
    """A dynamic slot is cut from it."""
    return policy.laid_out(d, Layout.DYNAMIC) and old == State.OWNER and new == State.CLAIMED


@at(events.request_refused)
def request_comes_too_late(other: Expr, j: Expr) -> Truth:
    """The job's request finds its claim id spent or gone."""
    return match_record.claim_id[j] != claim_ids.advertised(other)


@at(events.matched, Job)
def match_comes_too_late(other: Expr, j: Expr, approval: Expr, rival: Expr) -> Truth:
    """The job is matched with a claim id that another job has already."""
    given = ads.fetched.claim_id[other]
    return given != Id.DEAD and match_record.has_id(rival, other, given)


# A wait that goes on raises `whenever` anew, so only losing races for ever excuses it.
# The question `no-job-loses-every-race` shows that this can happen.
LOSES_A_RACE = (request_comes_too_late, match_comes_too_late)

no_idle_slot_beside_a_waiting_job = Liveness(
    "no-idle-slot-beside-a-waiting-job",
    "If a free slot and a waiting job match, then eventually the slot is used or the job runs, "
    "unless the job loses the race for some claim id again and again.",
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
        and _waits(j)
        and _would_take(s, j)
    )


@in_state(Slot, Job)
def job_outranks_a_claim(s: Expr, j: Expr) -> Truth:
    """A job waits that a slot ranks above its current claim, which has no retirement time left."""
    return _outranks_the_claim(s, j)


@in_state(Slot, Job)
def outranked_claim_yields(s: Expr, j: Expr) -> Truth:
    """That claim ends, or the job gets another."""
    return not _outranks_the_claim(s, j)


rank_wins = Liveness(
    "rank-wins",
    "With preemption on, a claim past its retirement does not keep out for ever a job that the "
    "slot ranks higher, whatever the users' priorities, unless that job loses races for ever.",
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
        in_service = slot.state[s] != State.ABSENT and not policy.laid_out(s, Layout.DYNAMIC)
        return (
            in_service
            and policy.surely_accept_each_other(s, job)
            and policy.IS_OWNER.surely_not(s)
            and slot.fits(s, job, policy.slot_cpus[policy.slot_type[s]])
        )

    return (
        match_record.is_queued(j)
        and match_record.is_connected(j)
        and not machine.is_draining()
        and not machine.is_shutting_down()
        and exists(Slot, is_meant_for_it)
    )


@in_state(Job)
def job_is_unfinished(j: Expr) -> Truth:
    """A job is in the queue, and the pool has a slot that would take it."""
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
