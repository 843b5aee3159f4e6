"""How a drain or a shutdown reaches each slot of a startd. (ResMgr.cpp: walk)"""

from protocol_model.protocol import claim_ids, events, machine, slot
from protocol_model.protocol.startd import state_machine
from protocol_model.protocol.vocabulary import (
    STARTD,
    Cause,
    HowFast,
    Order,
    Slot,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    action,
    each,
    ite,
    require,
    rule,
    tell,
)


def order_all_slots(m: Expr, order: Order) -> None:
    for s in each(Slot, where=lambda s: machine.has(m, s) and slot.state[s] != State.ABSENT):
        slot.order_is_due[s] = order


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_obeys_order(s: Expr) -> None:
    """The startd applies a drain or shutdown to a slot. (Resource.cpp: shutdownAllClaims)"""
    require(slot.order_is_due[s] != Order.NONE, machine.is_running(s))
    order = slot.order_is_due[s].which(list(Order)[1:])
    slot.order_is_due.reset(s)
    tell(f"The startd applies that to {s}.")
    if order is Order.FINAL_DRAIN:
        claim_ids.replace_all(s)
    events.order_obeyed(s, order)
    match order:
        case Order.DRAIN:
            drain_slot(s)
        case Order.FINAL_DRAIN:
            state_machine.retire_claim(s)
        case _:
            shut_slot_down(s, overdue=order is Order.OVERDUE_SHUTDOWN)


@rule
def drain_slot(s: Expr) -> None:
    """Only a graceful drain lets the job go back to Busy if it is cancelled."""
    match machine.drain[machine.of(s)].which(HowFast):
        case HowFast.GRACEFUL:
            state_machine.retire_claim(s)
        case HowFast.QUICK:
            state_machine.retire_claim(s, Cause.DRAIN)
        case HowFast.FAST:
            state_machine.kill_claim(s, Cause.DRAIN, HowFast.FAST)
    state_machine.evaluate_policy(s)


@rule
def shut_slot_down(s: Expr, *, overdue: bool) -> None:
    """A fast shutdown kills the job, and any other lets it retire."""
    by_itself = machine.shuts_itself_down[machine.of(s)]
    cause = ite(by_itself, Cause.DAEMON_SHUTDOWN, Cause.SHUTDOWN)
    if machine.shutdown[machine.of(s)] == HowFast.FAST:
        asked_for = HowFast.GRACEFUL if overdue else HowFast.FAST
        state_machine.kill_claim(s, cause, HowFast.NONE if by_itself else asked_for)
    else:
        state_machine.retire_claim(s, cause)
