from protocol_model.protocol import machine
from protocol_model.protocol.startd import advertising
from protocol_model.spec import Expr, Truth
from protocol_model.spec.bug import Bug

bug = Bug(
    "shutdown-slot-still-offered",
    "A startd that is shutting down refuses every request, but advertises its usual Requirements.",
    scenario="startd-shuts-down",
    fixed_in="6.7.14",
)


@bug.replaces(advertising.is_available)
def whatever_the_shutdown(s: Expr) -> Truth:
    return advertising.state_allows_matches(s) and not machine.is_draining(s)
