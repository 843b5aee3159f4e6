"""Draining and shutdown, which reach all slots at once. (ResMgr.cpp; startd_main.cpp)"""

from protocol_model.history import changes
from protocol_model.protocol import machine, policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import claims, retirement, state_machine
from protocol_model.protocol.startd.commands import command
from protocol_model.protocol.vocabulary import (
    ADMIN,
    STARTD,
    Activity,
    Cause,
    Health,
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
    ite,
    log,
    only_finitely_often,
    require,
    tell,
)

order_is_due = Variable("slot.order_is_due", bool, Slot, owner=STARTD)
"""The handler walks the slots one by one, and nothing else happens until it is through."""


def _order_all_slots(m: Expr) -> None:
    for s in each(Slot, where=lambda s: machine.has(m, s) and slot.state[s] != State.ABSENT):
        order_is_due[s] = True


def _start_draining(m: Expr, how_fast: HowFast) -> None:
    command(Feature.DRAIN, f"Someone runs condor_drain -{how_fast.value}.", m)
    require(policy.release_has(changes.DRAINING))
    require(machine.is_running(m), not machine.is_draining(m), not machine.is_shutting_down(m))
    log(f"Initiating {how_fast.value} draining.")
    machine.drain[m] = how_fast
    _order_all_slots(m)


def _start_shutdown(m: Expr, how_fast: HowFast) -> None:
    gentler = list(HowFast)[: list(HowFast).index(how_fast)]
    require(machine.is_running(m), machine.shutdown[m].among(*gentler))
    log("shutdown fast" if how_fast is HowFast.FAST else "shutdown graceful")
    machine.shutdown[m] = how_fast
    _order_all_slots(m)


@action(Startd, by=ADMIN)
def condor_drain(m: Expr) -> None:
    _start_draining(m, HowFast.GRACEFUL)


@action(Startd, by=ADMIN)
def condor_drain_quick(m: Expr) -> None:
    _start_draining(m, HowFast.QUICK)


@action(Startd, by=ADMIN)
def condor_drain_fast(m: Expr) -> None:
    _start_draining(m, HowFast.FAST)


@action(Startd, by=ADMIN)
def condor_drain_cancel(m: Expr) -> None:
    command(Feature.DRAIN, "Someone runs condor_drain -cancel.", m)
    require(machine.is_running(m), machine.is_draining(m), not machine.is_shutting_down(m))
    machine.drain[m] = HowFast.NONE
    _order_all_slots(m)


@action(Startd, by=STARTD)
def final_draining_starts(m: Expr) -> None:
    """The jobs that started during the drain retire too. (checkForDrainCompletion)"""
    require(retirement.drain_admits_jobs(m), machine.is_running(m))
    only_finitely_often()
    log("Initiating final draining (all original jobs complete).")
    tell("The last job from before the drain has ended.")
    _order_all_slots(m)


def _condor_off(m: Expr, how_fast: HowFast) -> None:
    command(Feature.SHUTDOWN, f"Someone runs condor_off -startd -{how_fast.value}.", m)
    _start_shutdown(m, how_fast)
    machine.shuts_itself_down[m] = False


@action(Startd, by=ADMIN)
def condor_off_peaceful(m: Expr) -> None:
    _condor_off(m, HowFast.PEACEFUL)


@action(Startd, by=ADMIN)
def condor_off(m: Expr) -> None:
    _condor_off(m, HowFast.GRACEFUL)


@action(Startd, by=ADMIN)
def condor_off_fast(m: Expr) -> None:
    _condor_off(m, HowFast.FAST)


@action(Slot, by=STARTD)
def daemon_shuts_itself_down(s: Expr) -> None:
    """Each update evaluates DAEMON_SHUTDOWN_FAST, then DAEMON_SHUTDOWN. (daemon_core.cpp)"""
    require(slot.state[s] != State.ABSENT)
    fast = policy.DAEMON_SHUTDOWN_FAST(s)
    require(fast or policy.DAEMON_SHUTDOWN(s))
    log(f"The DaemonShutdown{'Fast' if fast else ''} expression <expression> evaluated to TRUE")
    tell(f"DAEMON_SHUTDOWN{'_FAST' if fast else ''} is true, so the startd shuts down.")
    _start_shutdown(machine.of(s), HowFast.FAST if fast else HowFast.GRACEFUL)
    machine.shuts_itself_down[machine.of(s)] = True


@action(Startd, by=STARTD)
def graceful_shutdown_times_out(m: Expr) -> None:
    """It cuts retirement short. (daemon_core_main.cpp: handle_dc_sigterm)"""
    require(machine.shutdown[m] == HowFast.GRACEFUL)
    tell("SHUTDOWN_GRACEFUL_TIMEOUT passes, and the shutdown turns fast.")
    _start_shutdown(m, HowFast.FAST)


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_obeys_order(s: Expr) -> None:
    """(Resource.cpp: shutdownAllClaims)"""
    require(order_is_due[s])
    order_is_due[s] = False
    tell(f"The startd applies that to {s}.")
    if machine.is_shutting_down(s):
        cause = ite(machine.shuts_itself_down[machine.of(s)], Cause.DAEMON_SHUTDOWN, Cause.SHUTDOWN)
        if machine.shutdown[machine.of(s)] == HowFast.FAST:
            state_machine.kill_claim(s, cause, HowFast.FAST)
        else:
            state_machine.retire_claim(s, cause)
        return
    match machine.drain[machine.of(s)].which(HowFast):
        case HowFast.GRACEFUL:
            state_machine.retire_claim(s)
        case HowFast.QUICK:
            state_machine.retire_claim(s, Cause.DRAIN)
        case HowFast.FAST:
            state_machine.kill_claim(s, Cause.DRAIN, HowFast.FAST)
    state_machine.evaluate_policy(s)


@action(Startd, by=STARTD, fair=Fairness.WEAK)
def startd_exits(m: Expr) -> None:
    require(machine.is_shutting_down(m), machine.is_running(m))
    require(machine.all_slots(m, lambda s: not slot.has_claim(s)))
    log("All resources are free, exiting.")
    tell("No slot has a claim left, and the startd exits.")
    machine.health[m] = Health.DEAD


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_vanishes(s: Expr) -> None:
    """A startd that is gone takes its slots, their jobs and their ids with it."""
    require(not machine.is_running(s), slot.state[s] != State.ABSENT)
    tell(f"{s} is gone.")
    claims.vanish(s)
    slot.state[s], slot.activity[s], slot.cpus[s] = State.ABSENT, Activity.IDLE, 0
