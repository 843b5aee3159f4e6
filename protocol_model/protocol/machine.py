"""What is true of the startd as a whole."""

from protocol_model.protocol.vocabulary import STARTD, Health, Pace
from protocol_model.spec import Expr, Variable

health = Variable("startd.health", Health, owner=STARTD)
drain = Variable("startd.drain", Pace, owner=STARTD)
shutdown = Variable("startd.shutdown", Pace, owner=STARTD)
shuts_itself_down = Variable("startd.shuts_itself_down", bool, owner=STARTD)


def is_running() -> Expr:
    return health.value != Health.DEAD


def is_reachable() -> Expr:
    return health.value == Health.UP


def is_draining() -> Expr:
    return drain.value != Pace.NONE


def is_shutting_down() -> Expr:
    return shutdown.value != Pace.NONE
