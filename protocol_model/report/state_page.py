"""Makes docs/state-and-actions.md from the model."""

from collections.abc import Iterator
from enum import Enum
from itertools import groupby

from protocol_model import protocol
from protocol_model.protocol.model import ACTIONS
from protocol_model.spec import Action, Fairness, Sort, Variable
from protocol_model.spec.catalogue import description_at, modules_of, variables_in
from protocol_model.spec.types import Type, type_name

_INTRODUCTION = """\
# The model's state and actions

This page is made from the model by `python -m protocol_model.report.state_page`, and a test keeps
it fresh. [model.md](model.md) explains the model, and [language.md](language.md) how to change it.

## Variables

In the first state every variable has the value under "First". When a daemon restarts, its
variables go back to that value, except those marked as kept. The network owns what is on its way
between daemons, and the observer what only properties read. A variable that nothing changes in a
pool takes no room in that pool's states.
"""
_ACTIONS = """\
## Actions

Each is one atomic step, for any members of its parameters' sorts. A run starts in the first state
and takes any action whose guards hold. While an urgent action can happen, no other kind can.
"""


def page() -> str:
    variables = sorted(variables_in(modules_of(protocol)), key=lambda each: str(each.owner))
    lines = [_INTRODUCTION]
    for owner, owned in groupby(variables, lambda each: each.owner):
        lines += [f"### Of the {owner}", "", "| Variable | Type | First | Meaning |"]
        lines += ["|---|---|---|---|", *sorted(map(_variable, owned)), ""]
    lines += ["### Enumerations", "", *_enumerations(variables), "", _ACTIONS]
    for actor, actions in groupby(sorted(ACTIONS, key=lambda a: a.actor), lambda a: a.actor):
        lines += [f"### By the {actor}", "", "| Action | Timing | What happens |", "|---|---|---|"]
        lines += [*map(_action, actions), ""]
    return "\n".join(lines)


def _variable(variable: Variable) -> str:
    index = f"[{', '.join(sort.name for sort in variable.per)}]" if variable.per else ""
    first = _value(variable.type, variable.initial) + ", kept" * variable.survives_restart
    meaning = description_at(variable.origin)
    return f"| `{variable.name}{index}` | {type_name(variable.type)} | {first} | {meaning} |"


def _value(kind: Type, number: int) -> str:
    if isinstance(kind, type) and issubclass(kind, Enum):
        return f"`{list(kind)[number].name}`"
    return "`None`" if isinstance(kind, Sort) else f"`{bool(number) if kind is bool else number}`"


def _enumerations(variables: list[Variable]) -> Iterator[str]:
    kinds = {v.type for v in variables if isinstance(v.type, type) and issubclass(v.type, Enum)}
    for kind in sorted(kinds, key=type_name):
        yield f"- {kind.__name__}: {', '.join(f'`{member.name}`' for member in kind)}."


def _action(action: Action) -> str:
    parameters = ", ".join(f"{member.name}: {member.type.name}" for member in action.params)
    timing = ["urgent"] * action.urgent + ["slow"] * action.slow
    timing += [f"{action.fairness.value}ly fair"] * (action.fairness is not Fairness.NONE)
    return f"| `{action.name}({parameters})` | {', '.join(timing)} | {action.description} |"


if __name__ == "__main__":
    print(page(), end="")
