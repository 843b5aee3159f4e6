"""Whether bad timing alone can starve a job. It is checked only when asked for by name."""

from protocol_model.protocol import match_record, slot
from protocol_model.protocol.vocabulary import Job, Slot, State
from protocol_model.spec import Expr, Liveness, Truth, in_state


def _waits_beside(s: Expr, j: Expr) -> Truth:
    waits = match_record.is_queued(j) and not match_record.was_granted(j)
    return waits and slot.state[s] == State.UNCLAIMED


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
