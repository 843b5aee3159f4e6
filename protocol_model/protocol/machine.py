"""What is true of the startd as a whole."""

from protocol_model.protocol.vocabulary import Health, Pace
from protocol_model.spec import Expr, Variable

health = Variable("startd.health", Health)
drain = Variable("startd.drain", Pace)
shutdown = Variable("startd.shutdown", Pace)
shuts_itself_down = Variable("startd.shuts_itself_down", bool)


def is_running() -> Expr:
    return health.value != Health.DEAD


def is_reachable() -> Expr:
    return health.value == Health.UP


def is_draining() -> Expr:
    return drain.value != Pace.NONE


def is_shutting_down() -> Expr:
    return shutdown.value != Pace.NONE
