"""An administrator's commands. (command.cpp: command_name_handler, command_vacate_all)"""

from protocol_model.history import changes
from protocol_model.protocol import machine, policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import (
    ADMIN,
    STARTD,
    Activity,
    Cause,
    HowFast,
    Slot,
    Startd,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Variable,
    action,
    each,
    only_finitely_often,
    require,
    send,
    tell,
)

vacate_is_due = Variable("slot.vacate_is_due", HowFast, Slot, owner=STARTD)
"""The handler walks the slots one by one, and nothing else happens until it is through."""


def command(feature: Feature, story: str, to: Expr) -> None:
    """A command that the pool allows. Liveness assumes that people stop giving commands."""
    require(policy.has(feature))
    only_finitely_often()
    tell(story)
    send(ADMIN, to, story.removeprefix("Someone runs ").removesuffix("."))


@action(Slot, by=ADMIN)
def condor_vacate(s: Expr) -> None:
    """An admin has a slot's claim retire. (command.cpp: command_name_handler)"""
    command(Feature.CONDOR_VACATE, f"Someone runs condor_vacate on {s}.", machine.of(s))
    require(slot.state[s].among(State.CLAIMED, State.MATCHED))
    state_change("received VACATE_CLAIM command")
    state_machine.retire_claim(s, Cause.VACATE_COMMAND)


@action(Slot, by=ADMIN)
def condor_vacate_fast(s: Expr) -> None:
    """An admin has a slot's claim killed. (command.cpp: command_name_handler)"""
    command(Feature.CONDOR_VACATE, f"Someone runs condor_vacate -fast on {s}.", machine.of(s))
    require(slot.state[s].among(State.CLAIMED, State.MATCHED, State.PREEMPTING))
    state_change("received VACATE_CLAIM_FAST command")
    state_machine.kill_claim(s, Cause.VACATE_COMMAND, HowFast.FAST)


def _vacate_all(m: Expr, how_fast: HowFast, name: str) -> None:
    command(Feature.VACATE_ALL, f"Someone runs condor_vacate -{how_fast.value} on all of {m}.", m)
    state_change(f"received {name} command")
    for s in each(Slot, where=lambda s: machine.has(m, s) and slot.state[s] != State.ABSENT):
        vacate_is_due[s] = how_fast


@action(Startd, by=ADMIN)
def condor_vacate_all(m: Expr) -> None:
    """An admin has all claims of a startd retire. (command.cpp: command_vacate_all)"""
    require(machine.is_running(m))
    _vacate_all(m, HowFast.GRACEFUL, "VACATE_ALL_CLAIMS")


@action(Startd, by=ADMIN)
def condor_vacate_all_fast(m: Expr) -> None:
    """An admin has all claims of a startd killed. (command.cpp: command_vacate_all)"""
    require(machine.is_running(m))
    _vacate_all(m, HowFast.FAST, "VACATE_ALL_FAST")


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_is_vacated(s: Expr) -> None:
    """The startd applies a vacate command to its next slot. (Resource.cpp: shutdownAllClaims)"""
    require(policy.has(Feature.VACATE_ALL), vacate_is_due[s] != HowFast.NONE)
    fast = bool(vacate_is_due[s] == HowFast.FAST)
    vacate_is_due.reset(s)
    tell(f"The startd applies that to {s}.")
    if fast:
        state_machine.kill_claim(s, Cause.VACATE_COMMAND, HowFast.FAST)
    else:
        state_machine.retire_claim(s, Cause.VACATE_COMMAND)


@action(Slot, by=ADMIN)
def condor_suspend(s: Expr) -> None:
    """An admin suspends a job, whatever WANT_SUSPEND says. (Resource.cpp: suspend_claim)"""
    command(
        Feature.CONDOR_SUSPEND, f"Someone runs condor_suspend for the job on {s}.", machine.of(s)
    )
    require(
        policy.release_has(changes.SUSPEND_COMMAND),
        slot.is_in(s, State.CLAIMED, *slot.RUNNING),
        slot.has_starter[s],
    )
    state_change("received SUSPEND_CLAIM command")
    slot.suspended_by_command[s] = True
    state_machine.change(s, State.CLAIMED, Activity.SUSPENDED)


@action(Slot, by=ADMIN)
def condor_continue(s: Expr) -> None:
    """An admin resumes a job that a command suspended. (Resource.cpp: continue_claim)"""
    command(
        Feature.CONDOR_SUSPEND, f"Someone runs condor_continue for the job on {s}.", machine.of(s)
    )
    require(
        policy.release_has(changes.SUSPEND_COMMAND),
        slot.is_in(s, State.CLAIMED, Activity.SUSPENDED),
    )
    state_change("received CONTINUE_CLAIM command")
    if slot.suspended_by_command[s] and not slot.ignores_signals[s]:
        slot.suspended_by_command[s] = False
        state_machine.change(s, State.CLAIMED, Activity.BUSY)
