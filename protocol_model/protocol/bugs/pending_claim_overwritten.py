from protocol_model.protocol import claim_ids, slot
from protocol_model.protocol.startd import advertising, requests
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "pending-claim-overwritten",
    "A slot goes on advertising its pending claim's id, and newcomers are compared only with the "
    "retiring job.",
    scenario="three-ranks-one-retiring-slot",
    fixed_in="6.7.19",
)


@bug.replaces(claim_ids.make_next)
def make_no_third_id(s: Expr) -> None:
    pass


@bug.replaces(advertising.claim_to_beat)
def current_claim(s: Expr) -> tuple[Expr, Expr]:
    return slot.client[s], slot.current_rank[s]


@bug.replaces(requests.may_displace)
def any_rank_will_do(s: Expr, rank: Expr) -> bool:
    return True
