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
    Pace,
    Slot,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Variable,
    action,
    each,
    forall,
    ite,
    log,
    only_finitely_often,
    require,
    tell,
)

order_is_due = Variable("slot.order_is_due", bool, Slot, owner=STARTD)
"""The handler walks the slots one by one, and nothing else happens until it is through."""


def _order_all_slots() -> None:
    for s in each(Slot, where=lambda s: slot.state[s] != State.ABSENT):
        order_is_due[s] = True


def _start_draining(pace: Pace) -> None:
    command(Feature.DRAIN, f"Someone runs condor_drain -{pace.value}.")
    require(policy.release_has(changes.DRAINING))
    require(machine.is_running(), not machine.is_draining(), not machine.is_shutting_down())
    log(f"Initiating {pace.value} draining.")
    machine.drain.value = pace
    _order_all_slots()


def _start_shutdown(pace: Pace) -> None:
    gentler = list(Pace)[: list(Pace).index(pace)]
    require(machine.is_running(), machine.shutdown.value.among(*gentler))
    log("shutdown fast" if pace is Pace.FAST else "shutdown graceful")
    machine.shutdown.value = pace
    _order_all_slots()


@action(by=ADMIN)
def condor_drain() -> None:
    _start_draining(Pace.GRACEFUL)


@action(by=ADMIN)
def condor_drain_quick() -> None:
    _start_draining(Pace.QUICK)


@action(by=ADMIN)
def condor_drain_fast() -> None:
    _start_draining(Pace.FAST)


@action(by=ADMIN)
def condor_drain_cancel() -> None:
    command(Feature.DRAIN, "Someone runs condor_drain -cancel.")
    require(machine.is_running(), machine.is_draining(), not machine.is_shutting_down())
    machine.drain.value = Pace.NONE
    _order_all_slots()


@action(by=STARTD)
def final_draining_starts() -> None:
    """The jobs that started during the drain retire too. (checkForDrainCompletion)"""
    require(retirement.drain_admits_jobs(), machine.is_running())
    only_finitely_often()
    log("Initiating final draining (all original jobs complete).")
    tell("The last job from before the drain has ended.")
    _order_all_slots()


def _condor_off(pace: Pace) -> None:
    command(Feature.SHUTDOWN, f"Someone runs condor_off -startd -{pace.value}.")
    _start_shutdown(pace)
    machine.shuts_itself_down.value = False


@action(by=ADMIN)
def condor_off_peaceful() -> None:
    _condor_off(Pace.PEACEFUL)


@action(by=ADMIN)
def condor_off() -> None:
    _condor_off(Pace.GRACEFUL)


@action(by=ADMIN)
def condor_off_fast() -> None:
    _condor_off(Pace.FAST)


@action(Slot, by=STARTD)
def daemon_shuts_itself_down(s: Expr) -> None:
    """Each update evaluates DAEMON_SHUTDOWN_FAST, then DAEMON_SHUTDOWN. (daemon_core.cpp)"""
    require(slot.state[s] != State.ABSENT)
    fast = policy.DAEMON_SHUTDOWN_FAST(s)
    require(fast or policy.DAEMON_SHUTDOWN(s))
    log(f"The DaemonShutdown{'Fast' if fast else ''} expression <expression> evaluated to TRUE")
    tell(f"DAEMON_SHUTDOWN{'_FAST' if fast else ''} is true, so the startd shuts down.")
    _start_shutdown(Pace.FAST if fast else Pace.GRACEFUL)
    machine.shuts_itself_down.value = True


@action(by=STARTD)
def graceful_shutdown_times_out() -> None:
    """It cuts retirement short. (daemon_core_main.cpp: handle_dc_sigterm)"""
    require(machine.shutdown.value == Pace.GRACEFUL)
    tell("SHUTDOWN_GRACEFUL_TIMEOUT passes, and the shutdown turns fast.")
    _start_shutdown(Pace.FAST)


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_obeys_order(s: Expr) -> None:
    """(Resource.cpp: shutdownAllClaims)"""
    require(order_is_due[s])
    order_is_due[s] = False
    tell(f"The startd applies that to {s}.")
    if machine.is_shutting_down():
        cause = ite(machine.shuts_itself_down.value, Cause.DAEMON_SHUTDOWN, Cause.SHUTDOWN)
        if machine.shutdown.value == Pace.FAST:
            state_machine.kill_claim(s, cause, Pace.FAST)
        else:
            state_machine.retire_claim(s, cause)
        return
    match machine.drain.value.which(Pace):
        case Pace.GRACEFUL:
            state_machine.retire_claim(s)
        case Pace.QUICK:
            state_machine.retire_claim(s, Cause.DRAIN)
        case Pace.FAST:
            state_machine.kill_claim(s, Cause.DRAIN, Pace.FAST)
    state_machine.evaluate_policy(s)


@action(by=STARTD, fair=Fairness.WEAK)
def startd_exits() -> None:
    require(machine.is_shutting_down(), machine.is_running())
    require(forall(Slot, lambda s: not slot.has_claim(s)))
    log("All resources are free, exiting.")
    tell("No slot has a claim left, and the startd exits.")
    machine.health.value = Health.DEAD


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_vanishes(s: Expr) -> None:
    """A startd that is gone takes its slots, their jobs and their ids with it."""
    require(not machine.is_running(), slot.state[s] != State.ABSENT)
    tell(f"{s} is gone.")
    claims.vanish(s)
    slot.state[s], slot.activity[s], slot.cpus[s] = State.ABSENT, Activity.IDLE, 0
