"""Takes a stored trace's steps in the protocol model."""

from collections.abc import Sequence

from protocol_model.engines.replay import Run
from protocol_model.spec.interpreter import Firing, State
from protocol_model.traces.file import StoredStep
from protocol_model.traces.narration import asked_in, choices_of

_MOST_RUNS = 256


def follow(first: State, steps: Sequence[StoredStep], loop: int | None) -> list[Run]:
    """The runs that get furthest. There are several only where today's rules have a parameter or a
    free choice that the trace does not give."""
    runs = [Run(first, ())]
    for number, step in enumerate(steps, 1):
        longer: dict[object, Run] = {}
        for run in runs:
            for firing in _firings(run.firings[-1].after if run.firings else first, step):
                firings = (*run.firings, firing)
                began = firings[loop - 1].after if loop and 0 < loop <= number else first
                last = firing.path if number == len(steps) else None
                key = (*began.values.values(), *firing.after.values.values(), last)
                longer.setdefault(key, Run(first, firings))
        if not longer:
            break
        runs = list(longer.values())[:_MOST_RUNS]
    return runs


def _firings(state: State, step: StoredStep) -> list[Firing]:
    instance = state.definition.instance
    possible = [
        firing
        for action in state.definition.paths
        if action.name == step.action and step.arguments.keys() <= {p.name for p in action.params}
        for arguments in instance.indices(member.type for member in action.params)
        if all(
            step.arguments.get(member.name) in (None, instance.label(member.type, number))
            for member, number in zip(action.params, arguments, strict=True)
        )
        for firing in state.firings(action, arguments)
    ]
    given = tuple((choice.question, choice.answer) for choice in step.choices)
    exact = [firing for firing in possible if choices_of(firing) == given]
    return exact or [firing for firing in possible if not _contradicts(firing, step)]


def _contradicts(firing: Firing, step: StoredStep) -> bool:
    """Whether it gives some question an answer that the step does not give to that question."""
    for (question, answer), asked in zip(choices_of(firing), asked_in(firing), strict=True):
        answers = {
            choice.answer
            for choice in step.choices
            if choice.question == question or (choice.knob and choice.knob == asked.knob)
            if choice.about in ((), asked.about)
        }
        if answers == {not answer}:
            return True
    return False
