"""Tells a run of the protocol as a trace that an admin can read."""

from collections.abc import Iterator

from protocol_model.analyses.results import Asked, Change, Message, Step, Trace
from protocol_model.engines.replay import Run
from protocol_model.protocol import events, policy
from protocol_model.protocol.vocabulary import NEGOTIATOR, Slot
from protocol_model.spec.interpreter import Firing, State
from protocol_model.spec.paths import Said
from protocol_model.traces.arrows import messages
from protocol_model.traces.views import View, daemon_in


def narrate(run: Run, failure: str) -> Trace:
    steps = tuple(map(_step, run.firings, messages(run.firings)))
    return Trace(steps, failure, run.loop, tuple(map(_variables, run.states)))


def arguments_of(firing: Firing) -> dict[str, str]:
    return {member.name: firing.label(member) for member in firing.action.params}


def choices_of(firing: Firing) -> tuple[tuple[str, bool], ...]:
    return tuple((str(choice.question), answer) for choice, answer in firing.path.answers)


def asked_in(firing: Firing) -> tuple[Asked, ...]:
    return tuple(
        Asked(
            choice.question.name if isinstance(choice.question, policy.Question) else None,
            tuple(map(firing.label, choice.arguments)),
        )
        for choice, _ in firing.path.answers
    )


def _step(firing: Firing, sent: tuple[Message, ...]) -> Step:
    after = View(firing.after)
    old, new = View(firing.before).facts(), after.facts()
    told = [
        firing.say(record.phrase)
        for record in firing.path.effects.records
        if isinstance(record, Said) and not record.logged
    ]
    told += [f"Here {overflow}." for overflow in firing.overflows]
    return Step(
        action=firing.action.name,
        text=" ".join(told) or firing.action.description,
        actor=daemon_in(firing, firing.action.actor),
        arguments=arguments_of(firing),
        choices=choices_of(firing),
        changes=tuple(Change(name, old[name], new[name]) for name in new if old[name] != new[name]),
        log=tuple(_log(firing)),
        messages=sent,
        beliefs=tuple(after.beliefs()),
        asked=asked_in(firing),
    )


def _member(firing: Firing, sort: object) -> str | None:
    return next((firing.label(each) for each in firing.action.params if each.type is sort), None)


def _log(firing: Firing) -> Iterator[str]:
    """Only the negotiator and the startd log. A startd's line is about the slot it last moved."""
    subject = _member(firing, Slot)
    for record in firing.path.effects.records:
        if not isinstance(record, Said):
            if record.event is events.state_changes:
                subject = firing.label(record.arguments[0])
        elif record.logged and firing.action.actor == NEGOTIATOR:
            yield f"NegotiatorLog: {firing.say(record.phrase)}"
        elif record.logged:
            yield f"StartLog: {f'{subject}: ' if subject else ''}{firing.say(record.phrase)}"


def _variables(state: State) -> dict[str, bool | int | str]:
    instance = state.definition.instance
    return {
        instance.cell_name(variable, index): instance.label(variable.type, value)
        for (variable, index), value in state.values.items()
    }
