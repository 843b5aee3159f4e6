"""The slot's state machine, as a pool's rules have it."""

from collections.abc import Iterator

from protocol_model.protocol import events
from protocol_model.spec.definition import Definition
from protocol_model.spec.model import Action
from protocol_model.spec.paths import Occurrence, Path
from protocol_model.spec.terms import Const

Place = tuple[str, str]
"""A state and an activity."""


def slot_transitions(definition: Definition) -> dict[tuple[Place, Place], set[Action]]:
    """Each change of state or activity, with the actions whose first change it can be.

    One that has none only ever follows from another, within the same step.
    """
    transitions: dict[tuple[Place, Place], set[Action]] = {}
    for action, paths in definition.paths.items():
        for path in paths:
            for place, change in enumerate(_changes(definition, path)):
                transitions.setdefault(change, set()).update([action] if place == 0 else [])
    return transitions


def _changes(definition: Definition, path: Path) -> Iterator[tuple[Place, Place]]:
    for record in path.effects.records:
        if isinstance(record, Occurrence) and record.event is events.state_changes:
            old, was, new, now = (
                str(definition.instance.label(each.type, each.value))
                for each in record.arguments[1:]
                if isinstance(each, Const)
            )
            yield (old, was), (new, now)
