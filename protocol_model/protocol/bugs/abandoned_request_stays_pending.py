from protocol_model.protocol import schedd
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "abandoned-request-stays-pending",
    "A schedd that gives up on a request leaves the connection open, so the claim stays pending.",
    scenario="preemptor-times-out",
    fixed_in="7.0.1",
)


@bug.replaces(schedd.close_connection)
def leave_it_open(s: Expr) -> None:
    pass
