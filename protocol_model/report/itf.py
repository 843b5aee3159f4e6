"""A trace in the Informal Trace Format, for the viewers of Apalache and Quint."""

import json

from itf_py import State, trace_to_json
from itf_py import Trace as ItfTrace

from protocol_model.analyses.results import Result, Trace
from protocol_model.report.files import SIGNATURE
from protocol_model.report.sequence import title

ACTION = "mbt::actionTaken"
_TYPES = {bool: "Bool", int: "Int", str: "Str"}


def as_itf(result: Result, trace: Trace) -> str:
    """In a run that loops, the last state repeats `states[loop]`."""
    actions = ["init", *(step.action for step in trace.steps)]
    told = [{}, *({"actor": step.actor, "text": step.text} for step in trace.steps)]
    states = [
        State({"index": index, **told[index]}, {ACTION: actions[index], **values})
        for index, values in enumerate(trace.states)
    ]
    types = {name: _TYPES[type(value)] for name, value in states[0].values.items()}
    meta = {
        "generator": SIGNATURE,
        "format": "ITF",
        "format-description": "https://apalache-mc.org/docs/adr/015adr-trace.html",
        "description": f"{title(result.property, trace)}: {trace.failure or result.description}",
        "source": result.scope,
        "status": "violation" if trace.failure else "ok",
        "varTypes": types,
    }
    fields = trace_to_json(ItfTrace(meta, [], list(types), states, trace.loop))
    # ITF has no null.
    return json.dumps({k: v for k, v in fields.items() if v is not None}, indent=1) + "\n"
