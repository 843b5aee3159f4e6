"""Shortens a run that meets a goal, until no step can go."""

from collections.abc import Iterable

from protocol_model.engines.runs.stepper import Stepper
from protocol_model.engines.search import Moves
from protocol_model.spec.system import Goal

_FEW_STEPS = 60
"""In a run of up to this many, each two steps are also left out together."""


def shortened(stepper: Stepper, run: Moves, goal: Goal) -> Moves:
    size = len(run)
    while size > 1:
        size //= 2
        run = _without_stretches(stepper, run, goal, size)
    while (shorter := _without_any(stepper, run, goal)) is not None:
        run = shorter
    return run


def _without_stretches(stepper: Stepper, run: Moves, goal: Goal, size: int) -> Moves:
    for start in reversed(range(0, len(run), size)):
        if (shorter := what_is_left(stepper, run[:start] + run[start + size :], goal)) is not None:
            run = shorter
    return run


def _without_any(stepper: Stepper, run: Moves, goal: Goal) -> Moves | None:
    places = range(len(run))
    gaps = [(place, place) for place in places]
    if len(run) <= _FEW_STEPS:
        gaps += [(one, other) for one in places for other in places[one + 1 :]]
    rests = ((move for place, move in enumerate(run) if place not in gap) for gap in gaps)
    runs = (what_is_left(stepper, rest, goal) for rest in rests)
    return next((each for each in runs if each is not None), None)


def what_is_left(stepper: Stepper, moves: Iterable[int], goal: Goal) -> Moves | None:
    """The run up to the goal, if it gets there, when each step that is impossible is left out."""
    state, run = stepper.system.initial, list[int]()
    if stepper.shows(state, goal):
        return ()
    for wanted in moves:
        if (move := next(stepper.alike(state, wanted), None)) is not None:
            run.append(move)
            if stepper.meets(state, move, goal):
                return tuple(run)
            state = stepper.after(state, move)
    return None
