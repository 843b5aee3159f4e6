"""No run lasts for ever, so none shows that a setting with a clock or a counter has no effect."""

import re
from collections.abc import Mapping
from dataclasses import replace

from protocol_model.analyses.reproduce.results import Judgement
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.parser import NotAnExpression, parse
from protocol_model.inputs.classad.syntax import Call, Node, Reference, walk
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT, SetBy

_TIMER = re.compile(r"(?!GROUP_).*(WORKLIFE|HALFLIFE|TIME|TIMEOUT|INTERVAL)")
_SECONDS = re.compile(r"-?\d+")


def despite(changed: Mapping[str, str], judgement: Judgement) -> Judgement:
    """`changed` has the values that --set gave."""
    if not judgement.reproduced or (seconds := judgement.outlasts) is None:
        return judgement
    if knob := next((k for k, text in changed.items() if _may_act_after(seconds, k, text)), None):
        reason = f"The daemons did as the model says while they ran, but {knob} may act later."
        return replace(judgement, reproduced=None, reason=f"{reason} Try a value that acts sooner.")
    return judgement


def _may_act_after(seconds: int, knob: str, text: str) -> bool:
    if _TIMER.fullmatch(knob):
        return not _SECONDS.fullmatch(text) or int(text) > seconds
    try:
        return any(map(_moves_on, walk(parse(text))))
    except NotAnExpression:
        return False


def _moves_on(node: Node) -> bool:
    if isinstance(node, Call):
        return node.function.lower() in ("time", "random", "eval")
    if not isinstance(node, Reference):
        return False
    of_slot, of_job = OF_A_SLOT.get(node.name.lower()), OF_A_JOB.get(node.name.lower())
    if of_slot and not of_slot.steady and Kind.INTEGER in of_slot.kinds:
        return True
    return of_job is not None and not of_job.steady and of_job.set_by is not SetBy.SUBMITTER
