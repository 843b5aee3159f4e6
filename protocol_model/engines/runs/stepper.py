"""Makes one move at a time on a packed state."""

from collections.abc import Iterator
from functools import cache, cached_property

from protocol_model.engines.graph.python_code import Functions
from protocol_model.spec import terms
from protocol_model.spec.system import Goal, System


class Stepper:
    def __init__(self, system: System) -> None:
        self.system = system
        functions, moves = Functions(system), system.moves
        self._truth = cache(functions.value_of)
        self._guard = cache(lambda move: self._truth(terms.conjoin(moves[move].guard)))
        self._effect = cache(lambda move: functions.effect_of(moves[move]))

    def is_enabled(self, state: int, move: int) -> bool:
        return bool(self._guard(move)(state))

    def after(self, state: int, move: int) -> int:
        return self._effect(move)(state)

    def possible(self, state: int) -> list[int]:
        """The moves that change the state."""
        moves = range(len(self.system.moves))
        return [m for m in moves if self.is_enabled(state, m) and self.after(state, m) != state]

    def shows(self, state: int, goal: Goal) -> bool:
        return bool(self._truth(goal.in_state)(state))

    def meets(self, state: int, move: int, goal: Goal) -> bool:
        """Whether the goal is met during the move or after it."""
        during = move in goal.in_move and self._truth(goal.in_move[move])(state)
        return bool(during) or self.shows(self.after(state, move), goal)

    def alike(self, state: int, move: int) -> Iterator[int]:
        """The move if it is enabled, then the enabled others of its action and arguments."""
        wanted = self.system.moves[move]
        siblings = self._by_step[wanted.action, wanted.arguments]
        return (each for each in (move, *siblings) if self.is_enabled(state, each))

    @cached_property
    def _by_step(self) -> dict[object, list[int]]:
        steps: dict[object, list[int]] = {}
        for number, move in enumerate(self.system.moves):
            steps.setdefault((move.action, move.arguments), []).append(number)
        return steps
