"""How a startd learns that a schedd has done with a claim, or is gone."""

from protocol_model.history import changes
from protocol_model.protocol import events, machine, match_record, network, policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import claims, handlers, requests, starter, state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import STARTD, Activity, Cause, Job, Slot, State
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    choose,
    exists,
    log,
    only_finitely_often,
    require,
    rule,
    tell,
)

RELEASES_NEXT_ID = "the release names the next preempting id"


@action(Slot, by=STARTD, fair=Fairness.WEAK)
def release_arrives(s: Expr) -> None:
    """The startd gets RELEASE_CLAIM for a current claim. (command.cpp: command_release_claim)

    It checks the id, and not the sender.
    """
    require(network.release.holds(s), machine.is_reachable(s))
    tell(f"RELEASE_CLAIM reaches {s}.")
    network.release.receive(s)
    handlers.dispatch(s, "RELEASE_CLAIM", release_cases())


@rule
def release_cases() -> handlers.Cases:
    """What RELEASE_CLAIM does in each state."""
    ignoring = (State.ABSENT, State.OWNER, State.UNCLAIMED, State.PREEMPTING, State.DRAINED)
    return {
        State.CLAIMED: obey_release,
        State.MATCHED: obey_release,
        **handlers.alike(handlers.ignore, *ignoring),
    }


@rule
def obey_release(s: Expr) -> None:
    """RELEASE_CLAIM ends the current claim. (command.cpp: command_release_claim)"""
    events.release_obeyed(s)
    state_change("received RELEASE_CLAIM command")
    if slot.state[s] == State.CLAIMED and not policy.release_has(changes.RELEASE_KILLS_CLAIM):
        state_machine.preempt(s, Cause.RELEASE)
    else:
        state_machine.kill_claim(s, Cause.RELEASE)


@action(Slot, by=STARTD)
def early_release_arrives(s: Expr) -> None:
    """The startd gets back a preempting id. (command.cpp: command_release_claim)"""
    require(policy.has(Feature.EARLY_RELEASE), slot.has_claim(s), machine.is_reachable(s))
    only_finitely_often()
    tell(f"RELEASE_CLAIM reaches {s}, with a preempting id.")
    if slot.has_next_id[s] and choose(RELEASES_NEXT_ID, s):
        state_change("received RELEASE_CLAIM command from preempting preempting claim")
        requests.replace_advertised_id(s)
        return
    require(slot.hang_up[s] or not slot.pending[s])
    state_change("received RELEASE_CLAIM command from preempting claim")
    if slot.pending[s]:
        log("Refusing request to claim Resource")
    claims.remove_pending(s, Cause.RELEASE)


@action(Slot, by=STARTD, fair=Fairness.WEAK)
def hang_up_is_noticed(s: Expr) -> None:
    """The startd drops a pending claim whose schedd hung up. (claim.cpp: requestClaimSockClosed)

    The job can unretire at the next poll.
    """
    require(slot.hang_up[s], machine.is_reachable(s))
    log("Request claim socket closed prematurely for claim <id>. This probably means the schedd "
        "gave up.")  # fmt: skip
    tell(f"{s} sees that the pending claim's connection is closed, and drops that claim.")
    claims.remove_pending(s, Cause.RELEASE)


def _is_orphaned(s: Expr) -> Truth:
    return not exists(
        Job, lambda j: match_record.holds_claim(j, s) and match_record.is_connected(j)
    )


def _failures_occur() -> bool:
    return policy.has(Feature.SCHEDD_FAILURE, Feature.SCHEDD_RESTART, Feature.STARTD_FAILURE)


@action(Slot, by=STARTD, fair=Fairness.WEAK, slow=True)
def claim_is_disowned(s: Expr) -> None:
    """The startd ends a claim that its schedd disowns. (claim.cpp: sendAliveResponseHandler)

    Since 8.3.2 only an idle claim sends ALIVE.
    """
    require(match_record.may_be_forgotten(), match_record.has_a_schedd_up(slot.client[s]))
    require(slot.state[s] == State.CLAIMED, machine.is_reachable(s))
    require(
        slot.activity[s] == Activity.IDLE
        or not policy.release_has(changes.ONLY_IDLE_CLAIMS_SEND_ALIVE)
    )
    require(not exists(Job, lambda j: match_record.holds_claim(j, s)))
    tell(f"{s} sends ALIVE for a claim that its schedd does not know.")
    state_change("claim no longer recognized by the schedd - removing claim")
    state_machine.kill_claim(s, Cause.RELEASE)


@action(Slot, by=STARTD, fair=Fairness.WEAK, slow=True)
def lease_expires(s: Expr) -> None:
    """The startd ends a claim whose schedd has been silent. (claim.cpp: leaseExpired)"""
    require(_failures_occur(), slot.has_claim(s), slot.activity[s] != Activity.KILLING)
    require(_is_orphaned(s))
    tell(f"The lease of the claim on {s} runs out.")
    expire_lease(s)


@rule
def expire_lease(s: Expr) -> None:
    """A claim whose lease has run out is killed. (claim.cpp: leaseExpired)"""
    ending = ", evicting claim" if policy.release_has(changes.LOGS_LEASE_EVICTION) else ""
    state_change(f"claim lease expired (condor_schedd gone?){ending}")
    state_machine.kill_claim(s, Cause.LEASE_EXPIRED)


@action(Slot, by=STARTD)
def starter_loses_shadow(s: Expr) -> None:
    """The startd reaps a starter that has lost its shadow. (claim.cpp: starterExited)

    The starter has a lease of its own, which may run out first.
    """
    require(_failures_occur(), slot.has_starter[s], _is_orphaned(s))
    tell(f"The starter on {s} gives up on its shadow, kills the job and exits.")
    exit_without_shadow(s)


@rule
def exit_without_shadow(s: Expr) -> None:
    """The claim's lease expires afterwards, if the claim is still there. (claim.cpp)"""
    starter.starter_exited(s)
