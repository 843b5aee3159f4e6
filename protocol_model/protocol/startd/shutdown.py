"""A startd shuts down, takes its slots with it, and may come back. (startd_main.cpp)"""

from protocol_model.protocol import machine, match_record, policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import claims
from protocol_model.protocol.startd.commands import command
from protocol_model.protocol.startd.orders import order_all_slots
from protocol_model.protocol.vocabulary import (
    ADMIN,
    STARTD,
    Activity,
    Health,
    HowFast,
    Job,
    Order,
    Retirement,
    Slot,
    Stage,
    Startd,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    each,
    log,
    only_finitely_often,
    require,
    restart,
    tell,
)


def _may_begin(m: Expr, how_fast: HowFast) -> Truth:
    gentler = list(HowFast)[: list(HowFast).index(how_fast)]
    return machine.is_running(m) and machine.shutdown[m].among(*gentler)


def _begin(m: Expr, how_fast: HowFast, order: Order = Order.SHUTDOWN) -> None:
    log("shutdown fast" if how_fast is HowFast.FAST else "shutdown graceful")
    machine.shutdown[m] = how_fast
    order_all_slots(m, order)


def _condor_off(m: Expr, how_fast: HowFast) -> None:
    command(Feature.SHUTDOWN, f"Someone runs condor_off -startd -{how_fast.value}.", m)
    _begin(m, how_fast)
    machine.shuts_itself_down[m] = False


@action(Startd, by=ADMIN)
def condor_off_peaceful(m: Expr) -> None:
    """An admin stops a startd once its jobs end. (startd_main.cpp: main_shutdown_graceful)"""
    require(_may_begin(m, HowFast.PEACEFUL))
    _condor_off(m, HowFast.PEACEFUL)


@action(Startd, by=ADMIN)
def condor_off(m: Expr) -> None:
    """An admin stops a startd once its jobs retire. (startd_main.cpp: main_shutdown_graceful)"""
    require(_may_begin(m, HowFast.GRACEFUL))
    _condor_off(m, HowFast.GRACEFUL)


@action(Startd, by=ADMIN)
def condor_off_fast(m: Expr) -> None:
    """An admin stops a startd and kills its jobs. (startd_main.cpp: main_shutdown_fast)"""
    require(_may_begin(m, HowFast.FAST))
    _condor_off(m, HowFast.FAST)


@action(Slot, by=STARTD)
def daemon_shuts_itself_down(s: Expr) -> None:
    """The startd finds DAEMON_SHUTDOWN true of an update. (daemon_core.cpp: sendUpdates)

    It evaluates DAEMON_SHUTDOWN_FAST first.
    """
    require(slot.state[s] != State.ABSENT)
    fast = policy.DAEMON_SHUTDOWN_FAST(s)
    how_fast = HowFast.FAST if fast else HowFast.GRACEFUL
    require(fast or policy.DAEMON_SHUTDOWN(s))
    require(_may_begin(machine.of(s), how_fast))
    log(f"The DaemonShutdown{'Fast' if fast else ''} expression <expression> evaluated to TRUE")
    tell(f"DAEMON_SHUTDOWN{'_FAST' if fast else ''} is true, so the startd shuts down.")
    _begin(machine.of(s), how_fast)
    machine.shuts_itself_down[machine.of(s)] = True


def _retires_in_time(s: Expr) -> Truth:
    """A job that is never suspended gets through a retirement that is shorter than the timeout."""
    job = slot.client[s]
    return (
        slot.retirement[s] == Retirement.PROTECTED
        and policy.OUTLASTS_SHUTDOWN.surely_not(s, job)
        and (policy.WANT_SUSPEND.surely_not(s, job) or policy.SUSPEND.surely_not(s, job))
        and not policy.has(Feature.CONDOR_SUSPEND)
    )


@action(Startd, by=STARTD)
def graceful_shutdown_times_out(m: Expr) -> None:
    """The startd makes its shutdown a fast one. (daemon_core_main.cpp: handle_dc_sigterm)

    That cuts short any retirement time that is longer than SHUTDOWN_GRACEFUL_TIMEOUT.
    """
    require(machine.is_running(m), machine.shutdown[m] == HowFast.GRACEFUL)
    require(not machine.any_slot(m, _retires_in_time))
    tell("SHUTDOWN_GRACEFUL_TIMEOUT passes, and the shutdown turns fast.")
    _begin(m, HowFast.FAST, Order.OVERDUE_SHUTDOWN)


@action(Startd, by=STARTD, fair=Fairness.WEAK)
def startd_exits(m: Expr) -> None:
    """The startd exits when its last claim has ended. (startd_main.cpp: startd_exit_if_idle)"""
    require(machine.is_shutting_down(m), machine.is_running(m))
    require(machine.all_slots(m, lambda s: not slot.has_claim(s)))
    log("All resources are free, exiting.")
    tell("No slot has a claim left, and the startd exits.")
    machine.health[m] = Health.DEAD


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_vanishes(s: Expr) -> None:
    """The startd takes a slot, its job and its ids with it. (startd_main.cpp: startd_exit)"""
    require(not machine.is_running(s), slot.state[s] != State.ABSENT)
    tell(f"{s} is gone.")
    claims.vanish(s)
    slot.state[s], slot.activity[s], slot.cpus[s] = State.ABSENT, Activity.IDLE, 0


@action(Startd, by=STARTD)
def startd_restarts(m: Expr) -> None:
    """The startd comes back, with no memory of any claim. (startd_main.cpp: main_init)

    A schedd that still has one learns that at once. A delay would only keep its job waiting.
    """
    require(policy.has(Feature.STARTD_RESTART), not machine.is_running(m))
    only_finitely_often()
    tell(f"The master starts {m} again.")
    restart(STARTD, only={Startd: lambda each: each == m, Slot: lambda s: machine.has(m, s)})

    def is_stranded(j: Expr) -> Truth:
        was_answered = match_record.was_granted(j) or match_record.stage[j] == Stage.WAITING
        return (
            was_answered and machine.has(m, match_record.slot[j]) and match_record.is_connected(j)
        )

    for j in each(Job, where=is_stranded):
        match_record.delete(j)
