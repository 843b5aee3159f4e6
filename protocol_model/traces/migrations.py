"""Brings the JSON of an older trace up to date.

When an action, a parameter or a property is renamed, add a row here. A new parameter or a new free
choice needs none: replay tries each value of what a step does not give.
"""

from typing import Any

RENAMED_ACTIONS: dict[str, str] = {}
RENAMED_PARAMETERS: dict[str, str] = {"heir": "next_job"}
RENAMED_PROPERTIES: dict[str, str] = {}

VERSION = 2


def migrated(fields: dict[str, Any], version: int) -> dict[str, Any]:
    """Whatever has no valid form is left as it is, for the reader to refuse."""
    steps = fields.get("steps")
    for step in steps if isinstance(steps, list) else ():
        if isinstance(step, dict) and version == 1 and isinstance(step.get("choices"), list):
            step["choices"] = list(map(_choice_of_version_1, step["choices"]))
        if isinstance(step, dict) and fields.get("model") != "allocation":
            _rename(step, "action", RENAMED_ACTIONS)
            if isinstance(given := step.get("arguments"), dict):
                step["arguments"] = {RENAMED_PARAMETERS.get(k, k): v for k, v in given.items()}
    _rename(fields, "property", RENAMED_PROPERTIES)
    return fields


def _rename(fields: dict[str, Any], key: str, new_names: dict[str, str]) -> None:
    if isinstance(name := fields.get(key), str):
        fields[key] = new_names.get(name, name)


def _choice_of_version_1(pair: object) -> object:
    match pair:
        case [str(question), answer]:
            knob, _, rest = question.partition(" ")
            named = {"knob": knob} if knob.isupper() and rest == "is true" else {}
            return {"question": question, "answer": answer, **named}
    return pair
