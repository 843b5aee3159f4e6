"""How a handler picks its rule by the slot's state, and what happens if it has none."""

from collections.abc import Callable, Mapping
from typing import Any

from protocol_model.protocol import events, machine, slot
from protocol_model.protocol.vocabulary import Health, State
from protocol_model.spec import Expr, log, tell

Cases = Mapping[State, Callable[..., Any]]
"""For each state, the rule that is given the slot and the message. Even to ignore takes one."""


def dispatch(s: Expr, message: str, cases: Cases, *arguments: object) -> Any:
    events.message_handled(s)
    for case in dict.fromkeys(cases.values()):
        if slot.state[s].among(*(state for state in cases if cases[state] is case)):
            return case(s, *arguments)
    abort(s, f"{message} in the unexpected state {slot.state[s]}")
    return None


def alike(case: Callable[..., Any], *states: State) -> Cases:
    return dict.fromkeys(states, case)


def ignore(s: Expr, *_: object) -> None:
    tell(f"{s} is {slot.state[s]}, and ignores it.")


def abort(s: Expr, problem: str) -> None:
    """(EXCEPT)"""
    log(f'ERROR "{problem}"')
    tell(f"The startd has no rule for that, and aborts: {problem}.")
    events.startd_aborts(s)
    machine.health[machine.of(s)] = Health.DEAD
