"""A change to the protocol: the request says what the negotiator meant, and the startd checks."""

from protocol_model.protocol import match_record, slot
from protocol_model.protocol.startd import requests
from protocol_model.protocol.vocabulary import Approval
from protocol_model.spec import Expr, Variant, tell

variant = Variant("startd-checks-approval", "A match meant for a free slot never preempts.")


@variant.replaces(requests.request_arrives)
def refuse_unapproved_preemption(s: Expr, j: Expr) -> None:
    meant_for_a_free_slot = match_record.approval[j] == Approval.FREE_SLOT
    if match_record.slot[j] == s and meant_for_a_free_slot and slot.has_claim(s):
        tell(f"{s} is no longer free, and refuses the request for job {j}.")
        match_record.delete(j)
    else:
        requests.request_arrives.original(s, j)
