"""MATCH_INFO, which reserves nothing and may be late or lost. (command.cpp: match_info)"""

from protocol_model.protocol import events, machine, match_record, network, slot
from protocol_model.protocol.startd import claims, requests, state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import STARTD, Cause, Id, Job, Slot, State
from protocol_model.spec import (
    Expr,
    Fairness,
    action,
    exists,
    log,
    only_finitely_often,
    require,
    rule,
    tell,
)


@action(Slot, by=STARTD)
def match_notice_arrives(s: Expr) -> None:
    claim_id = network.match_info.receive(s).claim_id
    require(machine.is_reachable(s))
    events.notice_arrives(s)
    tell(f"The negotiator's match notice reaches {s}.")
    match slot.state[s].which(State):
        case State.OWNER | State.UNCLAIMED if claim_id == Id.CURRENT:
            slot.match_timer[s] = claim_id
            state_change("match notification protocol successful")
            state_machine.change(s, State.MATCHED)
        case State.CLAIMED if claim_id != Id.CURRENT:
            slot.match_timer[s] = claim_id
        case State.DRAINED:
            notice_while_drained(s)


@rule
def notice_while_drained(s: Expr) -> None:
    log("Got match while in Drained state; ignoring.")


@action(Slot, by=STARTD, fair=Fairness.WEAK)
def match_times_out(s: Expr) -> None:
    """MATCH_TIMEOUT destroys the id. (claim.cpp: match_timed_out)"""
    claim_id = slot.match_timer[s]
    require(claim_id != Id.DEAD)
    if exists(Job, lambda j: match_record.has_id(j, s, claim_id) and match_record.is_connected(j)):
        only_finitely_often()
    tell(f"MATCH_TIMEOUT passes for the {claim_id} claim id of {s}.")
    slot.match_timer.reset(s)
    if claim_id == Id.PREEMPTING:
        claims.remove_pending(s, Cause.MATCH_TIMEOUT)
    elif claim_id == Id.NEXT:
        requests.replace_advertised_id(s)
    elif slot.state[s] == State.MATCHED:
        state_change("match timed out")
        state_machine.change(s, State.OWNER)
