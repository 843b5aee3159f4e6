"""Whether timing alone can starve a job. These are checked only when asked for by name."""

from protocol_model.protocol import match_record, policy, slot
from protocol_model.protocol.vocabulary import Job, Slot, State
from protocol_model.spec import Expr, Liveness, Truth, in_state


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
def job_outranks_a_claim(s: Expr, j: Expr) -> Truth:
    """A job waits that a slot ranks above its current claim."""
    return _outranks_the_claim(s, j)


@in_state(Slot, Job)
def outranked_claim_yields(s: Expr, j: Expr) -> Truth:
    """That claim ends, or the job gets another."""
    return not _outranks_the_claim(s, j)


rank_wins_despite_retirement = Liveness(
    "rank-wins-despite-retirement",
    "No claim keeps out for ever a job that the slot ranks higher, whatever the retirement time.",
    whenever=job_outranks_a_claim,
    eventually=[outranked_claim_yields],
)
