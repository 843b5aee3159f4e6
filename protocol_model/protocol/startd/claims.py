"""The startd's claim objects: how they begin and end, and what the schedd hears of it.

A reply or a RELEASE_CLAIM reaches a connected schedd in the same step. A delay would only keep
the job from being offered, which no rule relies on.
"""

from protocol_model.protocol import (
    claim_ids,
    concurrency_limits,
    events,
    match_record,
    policy,
    slot,
)
from protocol_model.protocol.vocabulary import Cause, Job, ReleaseInFlight, Stage
from protocol_model.spec import Expr, each, ite, log, rule, send


@rule
def begin_current(s: Expr, job: Expr, rank: Expr) -> None:
    """A request becomes the slot's current claim."""
    slot.client[s] = job
    slot.current_rank[s] = slot.true_rank[s] = rank
    concurrency_limits.load_request_info(s, job)


@rule
def grant(j: Expr, rank: Expr) -> None:
    """The schedd hears OK."""
    send(policy.startd[match_record.slot[j]], policy.schedd[j], "OK")
    match_record.stage[j] = Stage.GRANTED
    match_record.ad_rank[j] = rank


@rule
def forget_job(s: Expr) -> None:
    """The claim forgets what it knew of its job. (claim.cpp: resetClaim)"""
    for variable in (
        slot.has_starter,
        slot.retirement,
        slot.must_retire_for,
        slot.preempt_was_true,
        slot.suspended_by_command,
        slot.ignores_signals,
        slot.ends_after_cleaning,
    ):
        variable.reset(s)


@rule
def end_current(s: Expr) -> None:
    """The claim ends, and its schedd deletes its record. A job that ran on it is Idle again."""
    for j in each(Job, lambda j: match_record.holds_claim(j, s) and match_record.is_connected(j)):
        send(policy.startd[s], policy.schedd[j], "RELEASE_CLAIM")
        match_record.delete(j)
    claim_ids.destroy_current(s)
    forget_job(s)
    concurrency_limits.of_claim.reset(s)
    for variable in (slot.client, slot.current_rank, slot.true_rank, slot.was_activated):
        variable.reset(s)


def _forget_pending(s: Expr) -> None:
    concurrency_limits.of_pending_claim.reset(s)
    for variable in (slot.pending, slot.pending_rank, slot.hang_up):
        variable.reset(s)


@rule
def turn_away_pending(s: Expr, cause: Cause) -> None:
    """The schedd of the pending claim hears NOT_OK."""
    if not slot.pending[s]:
        return
    events.pending_claim_dropped(s, cause)
    if cause is not Cause.RELEASE:
        log("Refusing request to claim Resource")
    for j in each(Job, lambda j: match_record.waits_for(j, s) and match_record.is_connected(j)):
        send(policy.startd[s], policy.schedd[j], "NOT_OK")
        match_record.delete(j)
    _forget_pending(s)


@rule
def remove_pending(s: Expr, cause: Cause) -> None:
    """Both preempting ids go, and the pending claim with them. (Resource.cpp: remove_pre)"""
    turn_away_pending(s, cause)
    claim_ids.destroy_preempting(s)
    claim_ids.destroy_next(s)


@rule
def promote_pending(s: Expr) -> None:
    """The pending claim becomes the current one, and its schedd hears OK."""
    for j in each(Job, where=lambda j: match_record.waits_for(j, s)):
        grant(j, slot.pending_rank[s])
    begin_current(s, slot.pending[s], slot.pending_rank[s])
    slot.release_in_flight[s] = ite(
        slot.hang_up[s], ReleaseInFlight.ABANDONED, ReleaseInFlight.NONE
    )
    _forget_pending(s)
    claim_ids.promote_preempting(s)
    claim_ids.discard_leftover_next(s)


def vanish(s: Expr) -> None:
    end_current(s)
    _forget_pending(s)
    claim_ids.destroy_preempting(s)
    claim_ids.destroy_next(s)
    claim_ids.destroy_listed(s)
