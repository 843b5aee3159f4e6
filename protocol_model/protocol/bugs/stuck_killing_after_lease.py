from protocol_model.protocol.startd import claims, leases
from protocol_model.spec import Expr
from protocol_model.spec.bug import Bug

bug = Bug(
    "stuck-killing-after-lease",
    "When a starter exits for loss of its shadow, the lease expires in place of the exit step.",
    scenario="schedd-fails",
    fixed_in="8.3.3",
    since="8.3.2",
)


@bug.replaces(leases.exit_without_shadow)
def expire_the_lease_instead(s: Expr) -> None:
    claims.forget_job(s)
    leases.expire_lease(s)
