from protocol_model.protocol import concurrency_limits, schedd
from protocol_model.spec import Expr, Truth, Value, choose
from protocol_model.spec.bug import Bug

bug = Bug(
    "leftovers-bypass-limit",
    "A schedd that picks a job reads its concurrency limits without the slot's ad, so limits that "
    "are an expression come out empty.",
    scenario="leftovers-under-a-limit",
    fixed_in="24.7.3",
    since="8.3.7",
)


@bug.replaces(schedd.limits_allow)
def read_without_the_slot(j: Expr, charged: Value) -> Truth:
    if concurrency_limits.of_job(j) and choose(concurrency_limits.LIMITS_ARE_AN_EXPRESSION, j):
        return not charged
    return schedd.limits_allow.original(j, charged)
