from protocol_model.protocol import policy
from protocol_model.protocol.startd import requests
from protocol_model.protocol.vocabulary import Layout
from protocol_model.spec import Expr, Truth
from protocol_model.spec.bug import Bug

bug = Bug(
    "pslot-oversplit",
    "A partitionable slot is split even if its Requirements are false for the request.",
    scenario="last-cpu-of-a-partitionable-slot",
    fixed_in="7.6.7 and 7.7.6",
)


@bug.replaces(requests.is_willing)
def false_does_not_refuse(s: Expr, job: Expr) -> Truth:
    return policy.is_kind(s, Layout.PARTITIONABLE) or requests.is_willing.original(s, job)
