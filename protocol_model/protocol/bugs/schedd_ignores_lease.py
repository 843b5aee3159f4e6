from protocol_model.protocol import failures
from protocol_model.spec import Expr, require
from protocol_model.spec.bug import Bug

bug = Bug(
    "schedd-ignores-lease",
    "The schedd never acts on keep-alives that fail to come.",
    scenario="startd-fails",
    fixed_in="7.6.5 and 7.7.4",
)


@bug.replaces(failures.schedd_sees_lease_expire)
def never(j: Expr) -> None:
    require(False)
