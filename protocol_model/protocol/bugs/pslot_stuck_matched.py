from protocol_model.protocol import claim_ids, machine, slot
from protocol_model.protocol.startd import handlers, match_notice
from protocol_model.protocol.vocabulary import Id
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "pslot-stuck-matched",
    "A match notice makes a listed claim id the current one, which destroys the id of the notice "
    "before it with its match timer.",
    scenario="two-notices-for-one-slot",
    fixed_in="8.2.8 and 8.3.5",
    since="8.1.2",
)


@bug.replaces(match_notice.receive_notice)
def looking_up_makes_current(s: Expr, claim_id: Expr) -> None:
    if not slot.has_consumption_policy(s):
        match_notice.receive_notice.original(s, claim_id)
        return
    claim_ids.make_current(s, claim_id)
    if not machine.is_shutting_down(s):
        handlers.dispatch(s, "MATCH_INFO", match_notice.notice_cases(), Id.CURRENT)
