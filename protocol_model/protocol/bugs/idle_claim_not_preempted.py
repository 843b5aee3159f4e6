from protocol_model.protocol import slot
from protocol_model.protocol.startd import policy_rows
from protocol_model.protocol.startd.policy_rows import Suggestion
from protocol_model.protocol.vocabulary import Activity
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "idle-claim-not-preempted",
    "Nothing in Claimed/Idle reacts to a pending claim.",
    scenario="claim-kept-idle",
    fixed_in="6.8.7",
)


@bug.replaces(policy_rows.retirement_expires)
def only_with_a_job(s: Expr) -> Suggestion | None:
    idle = slot.activity[s] == Activity.IDLE
    return None if idle else policy_rows.retirement_expires.original(s)


@bug.replaces(policy_rows.preempt_idle_claim)
def no_such_row(s: Expr) -> None:
    pass
