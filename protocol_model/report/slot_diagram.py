"""The slot's state machine as Markdown: a Mermaid diagram, and what sets off each change."""

from collections.abc import Mapping

from protocol_model.analyses.slot_diagram import Place
from protocol_model.spec import Action

_PLAIN = ("Owner", "Unclaimed", "Matched")


def _name(place: Place) -> str:
    state, activity = place
    return (
        state if state == "absent" or (state in _PLAIN and activity == "Idle") else "/".join(place)
    )


def _node(place: Place) -> str:
    return "[*]" if place[0] == "absent" else _name(place).replace("/", "_")


def slot_diagram(transitions: Mapping[tuple[Place, Place], set[Action]]) -> str:
    changes = sorted(transitions)
    places = sorted({place for change in changes for place in change if "/" in _name(place)})
    lines = [
        "```mermaid",
        "stateDiagram-v2",
        *(f"    {_node(place)}: {_name(place)}" for place in places),
        *(f"    {_node(old)} --> {_node(new)}" for old, new in changes),
        "```",
        "",
        "| From | To | Actions that begin with it |",
        "|---|---|---|",
    ]
    for old, new in changes:
        names = ", ".join(sorted(f"`{action.name}`" for action in transitions[old, new]))
        lines.append(f"| {_name(old)} | {_name(new)} | {names or 'follows another change'} |")
    return "\n".join(lines) + "\n"
