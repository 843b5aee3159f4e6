"""What is true of a startd as a whole. Each function takes the startd, or any of its slots."""

from collections.abc import Callable

from protocol_model.protocol import policy
from protocol_model.protocol.vocabulary import STARTD, Health, HowFast, Slot, Startd
from protocol_model.spec import Expr, Truth, Value, Variable, exists, forall, holds

health = Variable("startd.health", Health, Startd, owner=STARTD)
"""Whether it runs, and whether the other daemons can reach it."""
drain = Variable("startd.drain", HowFast, Startd, owner=STARTD)
"""The drain that is under way."""
drain_admits_jobs = Variable("startd.drain_admits_jobs", bool, Startd, owner=STARTD)
"""The drain has a START expression of its own, which is taken to be the slots' usual one."""
drain_check_is_due = Variable("startd.drain_check_is_due", bool, Startd, owner=STARTD)
"""A job from before the drain has just ended."""
retirement_is_zero = Variable("startd.retirement_is_zero", bool, Startd, owner=STARTD)
"""Final draining has overridden MAXJOBRETIREMENTTIME, until a slot next becomes Drained/Idle."""
shutdown = Variable("startd.shutdown", HowFast, Startd, owner=STARTD)
"""The shutdown that is under way."""
shuts_itself_down = Variable("startd.shuts_itself_down", bool, Startd, owner=STARTD)
"""DAEMON_SHUTDOWN began that shutdown, and no command."""


def of(here: Expr) -> Expr:
    return policy.startd[here] if here.term.type is Slot else here


def has(here: Expr, s: Expr) -> Expr:
    return policy.startd[s] == of(here)


def all_slots(here: Expr, condition: Callable[[Expr], Value]) -> Expr:
    return forall(Slot, lambda s: not has(here, s) or condition(s))


def any_slot(here: Expr, condition: Callable[[Expr], Value]) -> Expr:
    return exists(Slot, lambda s: has(here, s) and condition(s))


def is_running(here: Expr) -> Expr:
    return health[of(here)] != Health.DEAD


def is_reachable(here: Expr) -> Expr:
    return health[of(here)] == Health.UP


def is_draining(here: Expr) -> Expr:
    return drain[of(here)] != HowFast.NONE


def is_shutting_down(here: Expr) -> Expr:
    return shutdown[of(here)] != HowFast.NONE


def is_in_final_drain(here: Expr) -> Truth:
    return is_draining(here) and retirement_is_zero[of(here)] and not drain_admits_jobs[of(here)]


def takes_jobs(here: Expr) -> Truth:
    """Whether its slots' Requirements may be anything but false. (Reqexp.cpp: reqexp_restore)"""
    return holds(
        lambda: (
            not is_shutting_down(here) and (not is_draining(here) or drain_admits_jobs[of(here)])
        )
    )
