"""An administrator's commands to one slot. (command.cpp: command_name_handler)"""

from protocol_model.protocol import policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import ADMIN, Activity, Cause, Pace, Slot, State
from protocol_model.spec import Expr, action, only_finitely_often, require, tell


def command(feature: Feature, story: str) -> None:
    """A command that the pool allows. Liveness assumes that people stop giving commands."""
    require(policy.has(feature))
    only_finitely_often()
    tell(story)


@action(Slot, by=ADMIN)
def condor_vacate(s: Expr) -> None:
    command(Feature.CONDOR_VACATE, f"Someone runs condor_vacate on {s}.")
    require(slot.state[s].among(State.CLAIMED, State.MATCHED))
    state_change("received VACATE_CLAIM command")
    state_machine.retire_claim(s, Cause.VACATE_COMMAND)


@action(Slot, by=ADMIN)
def condor_vacate_fast(s: Expr) -> None:
    command(Feature.CONDOR_VACATE, f"Someone runs condor_vacate -fast on {s}.")
    require(slot.state[s].among(State.CLAIMED, State.MATCHED, State.PREEMPTING))
    state_change("received VACATE_CLAIM_FAST command")
    state_machine.kill_claim(s, Cause.VACATE_COMMAND, Pace.FAST)


@action(Slot, by=ADMIN)
def condor_suspend(s: Expr) -> None:
    """It suspends whatever WANT_SUSPEND says. (Resource.cpp: suspend_claim)"""
    command(Feature.CONDOR_SUSPEND, f"Someone runs condor_suspend for the job on {s}.")
    require(slot.state[s] == State.CLAIMED, slot.has_starter[s])
    state_machine.change(s, State.CLAIMED, Activity.SUSPENDED)
    slot.suspended_by_command[s] = True


@action(Slot, by=ADMIN)
def condor_continue(s: Expr) -> None:
    command(Feature.CONDOR_SUSPEND, f"Someone runs condor_continue for the job on {s}.")
    require(slot.is_in(s, State.CLAIMED, Activity.SUSPENDED), slot.suspended_by_command[s])
    slot.suspended_by_command[s] = False
    state_machine.change(s, State.CLAIMED, Activity.BUSY)
