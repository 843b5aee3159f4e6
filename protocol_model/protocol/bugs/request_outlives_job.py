from protocol_model.protocol import schedd
from protocol_model.spec import Expr, require
from protocol_model.spec.bug import Bug

bug = Bug(
    "request-outlives-job",
    "Removing a job leaves its claim request in place.",
    scenario="preemptor-is-removed",
    fixed_in="7.7.1",
)


@bug.replaces(schedd.reassign_request)
def leave_the_request(j: Expr, next_job: Expr) -> None:
    require(next_job == j)
