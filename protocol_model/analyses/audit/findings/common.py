"""What the checks share."""

from collections.abc import Iterable

import z3

from protocol_model.analyses.audit.claim import Claim, Clocks
from protocol_model.analyses.audit.results import Finding, Severity
from protocol_model.analyses.audit.scene import Moment, Reading, Scene, Test
from protocol_model.analyses.audit.site import Expression
from protocol_model.analyses.audit.solving import Model, Solver
from protocol_model.inputs.classad.logic import Condition, all_of, negate
from protocol_model.inputs.config import Origin
from protocol_model.inputs.config.table import SET_OPTION
from protocol_model.protocol.vocabulary import Activity

CLOCKS = Clocks(*(z3.Int(f"any {name}") for name in Clocks._fields))


def finding(
    code: str,
    severity: Severity,
    about: Expression | tuple[str, Origin | None],
    message: str,
    fix: str | None = None,
) -> Finding:
    """What HTCondor does by default is at most worth knowing."""
    knob, origin = (about.knob, about.origin) if isinstance(about, Expression) else about
    if origin is None:
        return Finding(code, Severity.INFO, knob, None, None, message, fix)
    line = None if origin.file == SET_OPTION else origin.line
    return Finding(code, severity, knob, origin.file, line, message, fix)


def while_running(claim: Claim, activity: Activity) -> tuple[Moment, Condition]:
    """Any moment at which the job has this activity, and what holds of its clocks."""
    return claim.running("any time", activity, CLOCKS), CLOCKS.fit(activity is Activity.SUSPENDED)


def may_be(scene: Scene, *conditions: Condition) -> bool:
    return Solver(scene.givens).may_be(*conditions)


def exactly(readings: Iterable[Reading]) -> Condition:
    """Nothing is approximated, so that an example is a real one."""
    return all_of(
        *(
            all_of(not each.doubts, *(negate(a.when) for a in each.translation.approximations))
            for each in readings
        )
    )


def example(scene: Scene, test: Test, *conditions: Condition) -> Model | None:
    return Solver(scene.givens).example(test.holds, exactly(test.readings), *conditions)
