"""Who may take a slot from whom."""

from protocol_model.protocol import ads, events, match_record, policy, slot
from protocol_model.protocol.startd import advertising
from protocol_model.protocol.vocabulary import (
    Approval,
    Autocluster,
    Cause,
    Id,
    Job,
    State,
)
from protocol_model.spec import Expr, Liveness, Safety, Truth, at, exists


@at(events.request_arrives)
def preempting_secret_meant_for_a_free_slot(s: Expr, j: Expr) -> Truth:
    """A request carries the slot's preempting id, though the negotiator believed it Unclaimed."""
    preempts = match_record.claim_id[j].among(Id.PREEMPTING, Id.NEXT)
    return preempts and match_record.approval[j] == Approval.FREE_SLOT


@at(events.matched)
def claimed_slot_matched_as_unclaimed(s: Expr, j: Expr, approval: Expr) -> Truth:
    """The negotiator matches a slot that it believes Unclaimed while the slot is Claimed."""
    return ads.fetched.state[s] == State.UNCLAIMED and slot.state[s] == State.CLAIMED


no_preempting_secret_on_unclaimed = Safety(
    "no-preempting-secret-on-unclaimed",
    "A preempting secret is never used on a slot that the negotiator believed Unclaimed.",
    never=[preempting_secret_meant_for_a_free_slot],
    matters_when=claimed_slot_matched_as_unclaimed,
)


def _is_barred(s: Expr, job: Expr, victim: Expr) -> Truth:
    refused = policy.PREEMPTION_REQUIREMENTS.surely_not(s, job, policy.submitter[victim])
    return refused or not policy.pool().considers_preemption


def _barred_across_groups(s: Expr, job: Expr, victim: Expr) -> Truth:
    same_group = policy.same_group[policy.submitter[job], policy.submitter[victim]]
    return not same_group and _is_barred(s, job, victim)


def _ties_with_current(s: Expr, rank: Expr) -> Truth:
    return rank == slot.current_rank[s]


def _ties_with_pending(s: Expr, rank: Expr) -> Truth:
    return slot.pending[s] and rank == slot.pending_rank[s]


def _is_on_priority(s: Expr, rank: Expr) -> Truth:
    return _ties_with_current(s, rank) or _ties_with_pending(s, rank)


@at(events.claim_preempted)
def preempted_for_another_group(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A claim is preempted on priority for another group, which the policy forbids."""
    job = policy.autocluster[j]
    return (_ties_with_current(s, rank) and _barred_across_groups(s, job, slot.client[s])) or (
        _ties_with_pending(s, rank) and _barred_across_groups(s, job, slot.pending[s])
    )


@at(events.claim_preempted, Autocluster, Autocluster)
def priority_preemption_under_a_group_policy(
    s: Expr, j: Expr, rank: Expr, job: Expr, victim: Expr
) -> Truth:
    """A claim is preempted on priority and the policy surely forbids that across groups."""
    return _is_on_priority(s, rank) and _barred_across_groups(s, job, victim)


preemption_stays_in_group = Safety(
    "preemption-stays-in-group",
    "Where the policy surely forbids it, no claim is preempted on priority for another group.",
    never=[preempted_for_another_group],
    matters_when=priority_preemption_under_a_group_policy,
)


def _was_meant_to_preempt_this_claim(j: Expr) -> Truth:
    approval = match_record.approval[j]
    return approval.among(Approval.PRIORITY, Approval.RANK) and match_record.same_claim[j]


@at(events.claim_preempted)
def running_job_preempted_unapproved(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A running job gives way, though the negotiator approved no preemption of its claim."""
    return slot.has_starter[s] and not _was_meant_to_preempt_this_claim(j)


@at(events.request_arrives)
def request_meets_a_running_job(s: Expr, j: Expr) -> Truth:
    """A request reaches a slot that is running a job."""
    return slot.state[s] == State.CLAIMED and slot.has_starter[s]


running_job_preempted_only_as_approved = Safety(
    "running-job-preempted-only-as-approved",
    "A Busy slot retires or evicts its job for a new claim only if the negotiator approved a "
    "preemption of that claim.",
    never=[running_job_preempted_unapproved],
    matters_when=request_meets_a_running_job,
)


@at(events.claim_preempted)
def gives_way_to_a_lower_rank(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A job or a pending claim gives way to a job that the slot ranks lower."""
    return rank < slot.true_rank[s] or (slot.pending[s] and rank < slot.pending_rank[s])


@at(events.claim_preempted)
def gives_way_to_an_equal_against_policy(s: Expr, j: Expr, rank: Expr) -> Truth:
    """Although the ad was fresh, a claim gives way at equal rank without the policy's consent."""
    job = policy.autocluster[j]
    victim, rank_to_beat = advertising.claim_to_beat(s)
    fresh = match_record.same_claim[j] and match_record.ad_rank[j] == rank_to_beat
    steady_rank = policy.RANK_IS_HIGH.surely_not(s, job)
    allowed = match_record.approval[j] == Approval.PRIORITY and not _is_barred(s, job, victim)
    return fresh and steady_rank and rank == rank_to_beat and not allowed


@at(events.matched)
def preemption_approved_while_off(s: Expr, j: Expr, approval: Expr) -> Truth:
    """The negotiator approves a preemption, though NEGOTIATOR_CONSIDER_PREEMPTION is false."""
    return not policy.pool().considers_preemption and approval != Approval.FREE_SLOT


@at(events.claim_preempted)
def some_claim_is_preempted(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A claim is preempted."""
    return True


preemption_is_justified = Safety(
    "preemption-is-justified",
    "A job or pending claim gives way only to a higher rank or, given fresh ads and a RANK that "
    "the pool decides, to an equal rank where PREEMPTION_REQUIREMENTS allowed it. With preemption "
    "off, the negotiator approves neither.",
    never=[
        gives_way_to_a_lower_rank,
        gives_way_to_an_equal_against_policy,
        preemption_approved_while_off,
    ],
    matters_when=some_claim_is_preempted,
)


@at(events.claim_preempted)
def rank_match_lands_on_an_equal(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A match approved as a rank preemption preempts a job of equal rank, as if on priority."""
    return match_record.approval[j] == Approval.RANK and _is_on_priority(s, rank)


@at(events.claim_preempted)
def preempted_as_approved_for_rank(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A match that was approved as a rank preemption preempts a claim."""
    return match_record.approval[j] == Approval.RANK


rank_preemption_hits_a_lower_rank = Safety(
    "rank-preemption-hits-a-lower-rank",
    "A match approved for its rank preempts only a claim of lower rank, however stale the ad.",
    never=[rank_match_lands_on_an_equal],
    matters_when=preempted_as_approved_for_rank,
)


@at(events.job_evicted)
def evicted_for_a_pending_claim(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job is evicted for a pending claim."""
    return cause.among(Cause.RANK, Cause.USER_PRIORITY)


@at(events.job_evicted)
def evicted_for_nobody(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job is evicted for a claim that its schedd has dropped, or has no job for."""
    wanted = exists(Job, lambda j: match_record.preempts(j, s) and match_record.is_queued(j))
    return cause.among(Cause.RANK, Cause.USER_PRIORITY) and not wanted and not slot.hang_up[s]


preemption_has_a_beneficiary = Safety(
    "preemption-has-a-beneficiary",
    "A job is evicted for a pending claim only while that schedd holds the match and has a job "
    "for it, unless its withdrawal is in transit.",
    never=[evicted_for_nobody],
    matters_when=evicted_for_a_pending_claim,
)


@at(events.job_fails)
def job_fails_after_evicting(j: Expr) -> Truth:
    """A job fails on a claim that another job was evicted for."""
    return match_record.records.has_evicted[j]


@at(events.job_completes)
def failing_job_completes(j: Expr) -> Truth:
    """The job completes."""
    return True


failing_job_stops_evicting = Liveness(
    "failing-job-stops-evicting",
    "A job does not evict others again and again, only to fail and never complete.",
    whenever=job_fails_after_evicting,
    eventually=[failing_job_completes],
    again_and_again=True,
)
