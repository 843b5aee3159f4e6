from protocol_model.protocol import concurrency_limits, policy
from protocol_model.protocol.startd import dynamic_slots
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "pslot-holds-limit-token",
    "The claim on a partitionable slot's leftovers takes the concurrency limits of the last job.",
    scenario="limit-as-large-as-the-machine",
    fixed_in="8.0.6 and 8.1.4",
    since="7.7.5",
)


@bug.replaces(dynamic_slots.offer_leftovers)
def copy_the_request(s: Expr, j: Expr) -> None:
    dynamic_slots.offer_leftovers.original(s, j)
    if policy.pool().claims_leftovers:
        concurrency_limits.load_request_info(s, policy.autocluster[j])
