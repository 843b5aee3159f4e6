"""Draining: a startd lets its claims end, and takes no new ones or only short ones."""

from protocol_model.history import changes
from protocol_model.protocol import machine, policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd.commands import command
from protocol_model.protocol.startd.orders import order_all_slots
from protocol_model.protocol.vocabulary import (
    ADMIN,
    STARTD,
    HowFast,
    Order,
    Startd,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    choose,
    log,
    require,
    rule,
    tell,
)

HAS_START = "the drain has a START expression"


def _start_draining(m: Expr, how_fast: HowFast) -> None:
    command(Feature.DRAIN, f"Someone runs condor_drain -{how_fast.value}.", m)
    log(f"Initiating {how_fast.value} draining.")
    machine.drain[m] = how_fast
    order_all_slots(m, Order.DRAIN)


def _may_drain(m: Expr) -> Truth:
    """Even a startd that is shutting down may."""
    exists = policy.release_has(changes.DRAINING)
    return exists and machine.is_running(m) and not machine.is_draining(m)


@action(Startd, by=ADMIN)
def condor_drain(m: Expr) -> None:
    """An admin begins a drain that waits for the running jobs. (ResMgr.cpp: startDraining)"""
    require(_may_drain(m))
    _start_draining(m, HowFast.GRACEFUL)
    may_admit = policy.has(Feature.DRAIN_START) and policy.release_has(changes.DRAIN_START)
    if may_admit and choose(HAS_START):
        tell("With -start, it lets new jobs run meanwhile.")
        machine.drain_admits_jobs[m] = True


@action(Startd, by=ADMIN)
def condor_drain_quick(m: Expr) -> None:
    """An admin begins a drain that vacates the running jobs. (ResMgr.cpp: startDraining)"""
    require(_may_drain(m))
    _start_draining(m, HowFast.QUICK)


@action(Startd, by=ADMIN)
def condor_drain_fast(m: Expr) -> None:
    """An admin begins a drain that kills the running jobs. (ResMgr.cpp: startDraining)"""
    require(_may_drain(m))
    _start_draining(m, HowFast.FAST)


@action(Startd, by=ADMIN)
def condor_drain_cancel(m: Expr) -> None:
    """An admin ends a drain, whether or not it is complete. (ResMgr.cpp: cancelDraining)

    It leaves `retirement_is_zero` as it is.
    """
    require(machine.is_running(m), machine.is_draining(m))
    command(Feature.DRAIN, "Someone runs condor_drain -cancel.", m)
    machine.drain[m], machine.drain_admits_jobs[m] = HowFast.NONE, False
    order_all_slots(m, Order.DRAIN)


@action(Startd, by=STARTD, fair=Fairness.WEAK, urgent=True)
def final_draining_starts(m: Expr) -> None:
    """The startd looks for claims from before the drain. (ResMgr.cpp: checkForDrainCompletion)

    It does so in every drain, each time that a job from before has ended.
    """
    require(machine.drain_check_is_due[m], machine.is_running(m), machine.is_draining(m))
    machine.drain_check_is_due[m] = False
    if machine.all_slots(m, lambda s: slot.accepted_while_draining[s] or not slot.has_claim(s)):
        begin_final_draining(m)
    else:
        tell("The drain still waits for another claim.")


@rule
def begin_final_draining(m: Expr) -> None:
    """The drain admits no more jobs, and those that it admitted have no retirement time."""
    log("Initiating final draining (all original jobs complete).")
    tell("No claim from before the drain is left, and final draining begins.")
    machine.drain_admits_jobs[m], machine.retirement_is_zero[m] = False, True
    order_all_slots(m, Order.FINAL_DRAIN)
