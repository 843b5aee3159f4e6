from protocol_model.protocol import claim_ids
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "orphan-preempt-id",
    "Promoting a pending claim, and entering Owner, both leave the third claim id alive.",
    scenario="preemptor-dies",
    fixed_in="6.7.20",
)


@bug.replaces(claim_ids.discard_leftover_next)
def keep_the_third_id(s: Expr) -> None:
    pass
