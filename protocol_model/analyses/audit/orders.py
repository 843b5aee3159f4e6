"""What can come to a running job from outside: a command, a failure, or condor_defrag's drain."""

from dataclasses import dataclass, field

from protocol_model.analyses.audit.results import Cause
from protocol_model.protocol import failures
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import commands, draining, shutdown
from protocol_model.site.limits import Defrag
from protocol_model.spec import Action


@dataclass(frozen=True)
class Order:
    story: str
    action: Action
    feature: Feature
    cause: Cause
    graceful: bool = False
    defrag: Defrag | None = field(default=None, hash=False)


def _command(name: str, feature: Feature, cause: Cause, *forms: Action) -> list[Order]:
    graceful, fast = forms
    return [
        Order(f"Someone runs {name}", graceful, feature, cause, graceful=True),
        Order(f"Someone runs {name} -fast", fast, feature, cause),
    ]


PROVOCATIONS = (
    *_command(
        "condor_vacate",
        Feature.CONDOR_VACATE,
        Cause.VACATE_COMMAND,
        commands.condor_vacate,
        commands.condor_vacate_fast,
    ),
    *_command(
        "condor_drain",
        Feature.DRAIN,
        Cause.DRAIN,
        draining.condor_drain,
        draining.condor_drain_fast,
    ),
    *_command(
        "condor_off",
        Feature.SHUTDOWN,
        Cause.SHUTDOWN,
        shutdown.condor_off,
        shutdown.condor_off_fast,
    ),
    Order("The schedd fails", failures.schedd_dies, Feature.SCHEDD_FAILURE, Cause.LEASE_EXPIRED),
)

_DRAINS = {
    "graceful": draining.condor_drain,
    "quick": draining.condor_drain_quick,
    "fast": draining.condor_drain_fast,
}


def drain_by(defrag: Defrag) -> Order:
    story = f"condor_defrag starts a {defrag.schedule} drain of the machine"
    return Order(story, _DRAINS[defrag.schedule], Feature.DRAIN, Cause.DEFRAG, defrag=defrag)
