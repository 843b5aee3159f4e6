from protocol_model.protocol import claim_ids
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "ids-outlive-final-drain",
    "Claim ids that were handed out during a drain stay good when final draining begins.",
    scenario="match-during-a-drain",
    fixed_in="8.7.8",
    since="8.7.8",
)


@bug.replaces(claim_ids.replace_all)
def keep_the_ids(s: Expr) -> None:
    pass
