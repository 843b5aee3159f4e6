"""A run of a pool that is made a step at a time, and can be taken back."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from protocol_model.analyses import scope
from protocol_model.analyses.counterexamples import RUN, Finding, in_pool
from protocol_model.analyses.pools import Setup
from protocol_model.analyses.results import Result, Step, Trace, Verdict
from protocol_model.engines import replay
from protocol_model.engines.runs.stepper import Stepper
from protocol_model.engines.search import Moves
from protocol_model.errors import CheckerFault
from protocol_model.spec.interpreter import Firing, State
from protocol_model.spec.properties import Safety, Watch
from protocol_model.spec.system import Goal, System
from protocol_model.traces.narration import narrate
from protocol_model.traces.real_ids import RealIds, makes_match


@dataclass(frozen=True)
class Simulated:
    setup: Setup
    trace: Trace
    """Its failure is empty unless its last step violates a property."""
    reached: bool | None
    """Whether it ends in the situation that was asked for, if one was."""
    violated: tuple[str, ...]
    """The properties that some step violates."""
    finding: Finding
    """What the reports are made from. Its `stored` is the trace as `replay` takes it."""


class Session:
    def __init__(
        self, setup: Setup, system: System, props: Sequence[Safety], until: Safety | None
    ) -> None:
        self.setup = setup
        self.system = system
        self.until = until
        self.goal = system.goal(map(Watch, until.never if until else ()))
        self.moves: Moves = ()
        self._queries = [query for query in system.queries if query.property in props]
        self._stepper = Stepper(system)
        self._states = [system.initial]
        self._ids = [RealIds()]
        """After each of the first moves, as far as they were needed."""

    def possible(self) -> list[int]:
        """But for the matches that real claim ids rule out."""
        return [move for move in self._stepper.possible(self._states[-1]) if self._is_real(move)]

    def _is_real(self, move: int) -> bool:
        if not makes_match(self.system.moves[move].path):
            return True
        for done in range(len(self._ids) - 1, len(self.moves)):
            self._ids.append(self._ids[done].after(self._firing(done, self.moves[done])))
        return not self._ids[-1].objection(self._firing(len(self.moves), move))

    def _firing(self, done: int, move: int) -> Firing:
        if not (firing := replay.fire(self._state(done), self.system.moves[move])):
            raise CheckerFault("the simulated run does not replay")
        return firing

    def _state(self, done: int) -> State:
        state, cells = self._states[done], self.system.cells.values()
        values = {(each.variable, each.index): state >> each.offset & each.mask for each in cells}
        return State(self.system.definition, values)

    def take(self, move: int) -> None:
        self._states.append(self._stepper.after(self._states[-1], move))
        self.moves += (move,)

    def any_move(self, chance: random.Random) -> int:
        """Each action that is possible is as likely as any other, but for mishaps."""
        by_action: dict[object, list[int]] = {}
        moves = self.system.moves
        for move in self.possible():
            by_action.setdefault(moves[move].action, []).append(move)
        groups = list(by_action.values())
        weights = [1 if all(moves[m].path.effects.rare for m in each) else 8 for each in groups]
        return chance.choice(chance.choices(groups, weights)[0])

    def undo(self) -> None:
        if self.moves:
            self._states.pop()
            self.moves = self.moves[:-1]
            del self._ids[len(self._states) :]

    def told(self, moves: Sequence[int]) -> list[Step]:
        """What each of these moves would do, if it were the next."""
        firings = (self._firing(len(self.moves), move) for move in moves)
        return [narrate(replay.Run(each.before, [each]), "").steps[0] for each in firings]

    @property
    def has_arrived(self) -> bool:
        return self._meets(self.goal, len(self.moves))

    def violated(self, length: int | None = None) -> list[Safety]:
        """By the last of so many steps; by default, of all."""
        length = len(self.moves) if length is None else length
        return [each.property for each in self._queries if self._meets(each.violation, length)]

    def _meets(self, goal: Goal, length: int) -> bool:
        if not length:
            return self._stepper.shows(self._states[0], goal)
        return self._stepper.meets(self._states[length - 1], self.moves[length - 1], goal)

    def result(self) -> Simulated:
        """The run so far, once the interpreter has confirmed it."""
        run, prop = replay.perform(self.system, self.moves), next(iter(self.violated()), None)
        failure = run and prop and replay.failure(self.system, prop, run)
        if run is None or (prop and not failure):
            raise CheckerFault("the simulated run does not replay")
        trace, scoped = narrate(run, failure or ""), f"{scope.describe(self.setup)}. One run."
        if prop:
            result = Result(prop.name, prop.description, Verdict.VIOLATED, scoped, trace)
        else:
            ends = f"It ends here: {self.until.description}" if self.until else ""
            told = ends if self.has_arrived else "A simulated run."
            result = Result(RUN, told, Verdict.UNKNOWN, scoped, trace)
        broken = (each.name for n in range(len(self._states)) for each in self.violated(n))
        reached = self.has_arrived if self.until else None
        (finding,) = in_pool(self.setup, [result])
        return Simulated(self.setup, trace, reached, tuple(dict.fromkeys(broken)), finding)
