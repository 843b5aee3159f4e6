"""What the checks share."""

from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

import z3

from protocol_model.analyses.audit.claim import Claim, Clocks
from protocol_model.analyses.audit.context import AdAt, AdContext, Reading, Test
from protocol_model.analyses.audit.results import Finding, Severity, where
from protocol_model.analyses.audit.solving import Model, Solver
from protocol_model.inputs.classad.logic import Condition, all_of, negate
from protocol_model.inputs.config import Origin
from protocol_model.protocol.vocabulary import Activity
from protocol_model.site.daemon import Daemon
from protocol_model.site.expression import Expression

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
    return Finding(code, severity if origin else Severity.INFO, knob, *where(origin), message, fix)


def setting(daemon: Daemon, knob: str) -> tuple[str, Origin | None]:
    return knob, daemon.origin(knob)


def likely_meant(typed: str, known: Iterable[str]) -> str | None:
    """One letter is wrong, missing, extra or out of place; in a long name, two."""
    near = sorted(each for each in known if abs(len(each) - len(typed)) <= 2)
    for each in get_close_matches(typed, near, n=3, cutoff=0.75):
        length = max(len(typed), len(each))
        shared = sum(
            block.size for block in SequenceMatcher(None, typed, each).get_matching_blocks()
        )
        if length - shared <= (0 if length < 5 else 1 if length < 12 else 2):
            return each
    return None


def while_running(claim: Claim, activity: Activity) -> tuple[AdAt, Condition]:
    """Any moment at which the job has this activity, and what holds of its clocks."""
    return claim.running("any time", activity, CLOCKS), CLOCKS.fit(activity is Activity.SUSPENDED)


def may_be(context: AdContext, *conditions: Condition) -> bool:
    return Solver(context.givens).may_be(*conditions)


def exactly(readings: Iterable[Reading]) -> Condition:
    """Nothing is approximated, so that an example is a real one."""
    return all_of(
        *(
            all_of(not each.assumptions, *(negate(a.when) for a in each.translation.approximations))
            for each in readings
        )
    )


def example(context: AdContext, test: Test, *conditions: Condition) -> Model | None:
    return Solver(context.givens).example(test.holds, exactly(test.readings), *conditions)
