from protocol_model.protocol import failures
from protocol_model.protocol.bugs.bug import Bug
from protocol_model.spec import Expr, require

bug = Bug(
    "schedd-ignores-lease",
    "The schedd never acts on keep-alives that fail to come.",
    scenario="startd-fails",
    fixed_in="7.6.5",
)


@bug.replaces(failures.schedd_sees_lease_expire)
def never(j: Expr) -> None:
    require(False)
