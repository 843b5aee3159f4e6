"""What bad timing alone can do. These are checked only when asked for by name."""

from protocol_model.protocol import match_record, policy, slot
from protocol_model.protocol.vocabulary import Job, Limit, Slot, State
from protocol_model.spec import Expr, Liveness, Safety, Truth, holds, in_state, ite, total


def _waits_beside(s: Expr, j: Expr) -> Truth:
    return match_record.lacks_claim(j) and slot.state[s] == State.UNCLAIMED


@in_state(Slot, Job)
def job_waits_beside_an_unclaimed_slot(s: Expr, j: Expr) -> Truth:
    """A job waits while a slot is Unclaimed."""
    return _waits_beside(s, j)


@in_state(Slot, Job)
def one_of_them_is_taken(s: Expr, j: Expr) -> Truth:
    """The slot is claimed, or the job gets a claim."""
    return not _waits_beside(s, j)


no_job_loses_every_race = Liveness(
    "no-job-loses-every-race",
    "However stale the ads, no job waits for ever beside an Unclaimed slot.",
    whenever=job_waits_beside_an_unclaimed_slot,
    eventually=[one_of_them_is_taken],
)


def _outranks_the_claim(s: Expr, j: Expr) -> Truth:
    rank = policy.least_rank[policy.slot_type[s], policy.autocluster[j]]
    return (
        match_record.lacks_claim(j)
        and slot.state[s] == State.CLAIMED
        and rank > slot.current_rank[s]
    )


@in_state(Slot, Job)
def job_outranks_current_rank(s: Expr, j: Expr) -> Truth:
    """A job waits that a slot ranks above its current claim."""
    return _outranks_the_claim(s, j)


@in_state(Slot, Job)
def job_no_longer_outranks_it(s: Expr, j: Expr) -> Truth:
    """That claim ends, or the job gets another."""
    return not _outranks_the_claim(s, j)


rank_wins_despite_retirement = Liveness(
    "rank-wins-despite-retirement",
    "No claim keeps out for ever a job that the slot ranks higher, whatever the retirement time.",
    whenever=job_outranks_current_rank,
    eventually=[job_no_longer_outranks_it],
)


@in_state(Limit)
def claims_exceed_a_limit(limit: Expr) -> Truth:
    """Running jobs use more than a concurrency limit allows."""

    def used_on(s: Expr) -> Expr:
        return ite(slot.has_starter[s], policy.increment[policy.limits[slot.client[s]], limit], 0)

    return total(Slot, used_on) > policy.limit_max[limit]


@in_state(Slot)
def claim_holds_a_limit(s: Expr) -> Truth:
    """A claim's job names a concurrency limit."""
    return holds(lambda: policy.limits[slot.client[s]])


limits_hold_despite_stale_ads = Safety(
    "limits-hold-despite-stale-ads",
    "Running jobs never exceed a concurrency limit, however stale the ads.",
    never=[claims_exceed_a_limit],
    matters_when=claim_holds_a_limit,
)
