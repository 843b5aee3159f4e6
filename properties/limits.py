"""Concurrency limits, a schedd's cap on running jobs, and the accountant's books."""

from protocol_model.protocol import (
    accountant,
    concurrency_limits,
    events,
    match_record,
    policy,
    slot,
)
from protocol_model.protocol.vocabulary import Job, Limit, Schedd, Slot, State
from protocol_model.spec import Expr, Safety, Truth, at, exists, holds, in_state, ite, total


def _is_running(j: Expr) -> Truth:
    s = match_record.slot[j]
    return match_record.runs_on(j, s) and slot.has_starter[s]


def _running_at(d: Expr) -> Expr:
    return total(Job, lambda j: ite(holds(lambda: policy.schedd[j] == d and _is_running(j)), 1, 0))


def _used_by_running_jobs(limit: Expr) -> Expr:
    def used_by(j: Expr) -> Expr:
        counts = holds(lambda: _is_running(j) and not match_record.records.made_on_old_count[j])
        return ite(counts, policy.increment[concurrency_limits.of_job(j), limit], 0)

    return total(Job, used_by)


@in_state(Schedd)
def schedd_is_over_its_cap(d: Expr) -> Truth:
    """A schedd runs more jobs than MAX_JOBS_RUNNING."""
    cap = policy.pool().max_jobs_running
    return cap is not None and _running_at(d) > cap


@in_state(Limit)
def limit_is_exceeded(limit: Expr) -> Truth:
    """Running jobs use more than a concurrency limit allows, and no stale ad is to blame."""
    in_force = concurrency_limits.are_in_force()
    return in_force and _used_by_running_jobs(limit) > policy.limit_max[limit]


@in_state(Job)
def job_runs_under_a_limit(j: Expr) -> Truth:
    """A job runs that names a concurrency limit, or whose schedd has been given a cap."""
    capped = policy.pool().max_jobs_running is not None
    return (capped or concurrency_limits.of_job(j)) and _is_running(j)


limits_hold = Safety(
    "limits-hold",
    "Running jobs never exceed their schedd's cap, nor a concurrency limit, not counting jobs that "
    "were matched in a cycle that began with a stale ad or with a request in transit.",
    never=[schedd_is_over_its_cap, limit_is_exceeded],
    matters_when=job_runs_under_a_limit,
)


def _ads_tell_all() -> Truth:
    """A Matched slot is charged for a claim that is yet to come."""
    awaits_claim = exists(Slot, lambda s: slot.state[s] == State.MATCHED)
    return not accountant.missed_a_change.value and not awaits_claim


@at(events.usage_counted, Limit)
def limit_is_miscounted(limit: Expr) -> Truth:
    """From fresh ads, the accountant counts more or less of a limit than claims hold."""
    return _ads_tell_all() and accountant.in_use[limit] != concurrency_limits.held_by_claims(limit)


@at(events.usage_counted, Slot)
def wrong_user_is_charged(s: Expr) -> Truth:
    """From fresh ads, the accountant does not charge a slot to the user who holds it."""
    return _ads_tell_all() and accountant.charges.user[s] != policy.submitter[slot.client[s]]


@at(events.usage_counted, Slot)
def claims_are_counted(s: Expr) -> Truth:
    """In a pool with concurrency limits, the accountant counts a claim from fresh ads."""
    return _ads_tell_all() and slot.has_claim(s)


accounts_are_true = Safety(
    "accounts-are-true",
    "When a cycle begins with fresh ads, each slot is charged to the user who holds it, and the "
    "count of each concurrency limit is what current and pending claims hold.",
    never=[limit_is_miscounted, wrong_user_is_charged],
    matters_when=claims_are_counted,
)
