from protocol_model.protocol.startd import starter
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "stale-current-rank",
    "A claim keeps the rank of the job that it was requested for.",
    scenario="claim-reused-at-higher-rank",
    fixed_in="6.7.17",
)


@bug.replaces(starter.update_current_rank)
def keep_the_first_rank(s: Expr) -> None:
    pass
