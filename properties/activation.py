"""Which jobs may start on a claim."""

from protocol_model.protocol import events, policy, slot
from protocol_model.protocol.vocabulary import Layout
from protocol_model.spec import Expr, Safety, Truth, at


@at(events.job_starts)
def job_of_another_submitter(s: Expr, j: Expr) -> Truth:
    """A job starts on a claim that was granted to another submitter."""
    return policy.submitter[policy.autocluster[j]] != policy.submitter[slot.client[s]]


@at(events.job_starts)
def job_that_start_refuses(s: Expr, j: Expr) -> Truth:
    """A job starts that the slot's START surely refuses."""
    return policy.START.surely_not(s, policy.autocluster[j])


@at(events.activation_arrives)
def job_larger_than_its_slot(s: Expr, j: Expr) -> Truth:
    """A schedd tries to start a job on a dynamic slot that is too small for it."""
    too_large = policy.request_cpus[policy.autocluster[j]] > slot.cpus[s]
    return policy.is_kind(s, Layout.DYNAMIC) and too_large


@at(events.job_starts)
def any_job_starts(s: Expr, j: Expr) -> Truth:
    """A job starts."""
    return True


claims_run_the_right_jobs = Safety(
    "claims-run-the-right-jobs",
    "A claim is used only for jobs of its submitter that fit its slot, and no job starts that "
    "START surely refuses.",
    never=[job_of_another_submitter, job_that_start_refuses, job_larger_than_its_slot],
    matters_when=any_job_starts,
)
