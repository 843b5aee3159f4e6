"""MATCH_INFO, which reserves nothing and may be late or lost. (command.cpp: match_info)"""

from protocol_model.protocol import events, machine, match_record, network, slot
from protocol_model.protocol.startd import claims, handlers, requests, state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import STARTD, Cause, Id, Job, Slot, State
from protocol_model.spec import (
    Expr,
    Fairness,
    action,
    exists,
    only_finitely_often,
    require,
    rule,
    tell,
)


@action(Slot, by=STARTD)
def match_notice_arrives(s: Expr) -> None:
    """The startd gets the negotiator's notice of a match. (command.cpp: command_match_info)"""
    require(machine.is_reachable(s))
    claim_id = network.match_info.receive(s).claim_id
    events.notice_arrives(s)
    tell(f"The negotiator's match notice reaches {s}.")
    receive_notice(s, claim_id)


@rule
def receive_notice(s: Expr, claim_id: Expr) -> None:
    """A startd that is shutting down takes no notice, nor does a slot with a consumption policy."""
    if not (machine.is_shutting_down(s) or slot.has_consumption_policy(s)):
        handlers.dispatch(s, "MATCH_INFO", notice_cases(), claim_id)


@rule
def notice_cases() -> handlers.Cases:
    """What MATCH_INFO does in each state."""
    ignoring = (State.ABSENT, State.MATCHED, State.PREEMPTING, State.DRAINED)
    return {
        State.OWNER: _enter_matched,
        State.UNCLAIMED: _enter_matched,
        State.CLAIMED: _expect_preempting_request,
        **handlers.alike(handlers.ignore, *ignoring),
    }


def _enter_matched(s: Expr, claim_id: Expr) -> None:
    if claim_id == Id.CURRENT:
        slot.match_timer[s] = claim_id
        state_change("match notification protocol successful")
        state_machine.change(s, State.MATCHED)


def _expect_preempting_request(s: Expr, claim_id: Expr) -> None:
    if claim_id != Id.CURRENT:
        slot.match_timer[s] = claim_id


@action(Slot, by=STARTD, fair=Fairness.WEAK)
def match_times_out(s: Expr) -> None:
    """The startd destroys an id that no request has come for. (claim.cpp: match_timed_out)"""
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
