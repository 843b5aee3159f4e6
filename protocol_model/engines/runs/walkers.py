"""Random runs, a thousand at a time, guided towards what has seldom happened.

The compiled circuit gives every successor of each walker, and looks for the goals in all of them.
"""

from collections.abc import Collection, Iterator

import numpy as np

from protocol_model.engines.compiled import kernels
from protocol_model.engines.compiled.moves import Expansion, program_of
from protocol_model.engines.compiled.native import Array
from protocol_model.engines.runs.shortening import shortened
from protocol_model.engines.runs.stepper import Stepper
from protocol_model.engines.search import Limits, Moves
from protocol_model.spec.system import Goal, System

ROUNDS = 8
_WALKERS = kernels.BATCH
_STEPS_PER_ROUND = 128
_TASTES = 128
"""Walkers of one taste favour the same actions and members."""
_STEPS_BETWEEN_COPIES = 4
_COPIED, _COPIES = 32, 4
NO_MOVE = -1


def search(
    system: System, goals: Collection[Goal], seed: int, limits: Limits, rounds: int = ROUNDS
) -> dict[Goal, Moves]:
    """A run to each of these goals of the system that is met. No step of one can be left out."""
    sought = [goal for goal in goals if not goal.impossible]
    found: dict[Goal, Moves] = {}
    if not sought or limits.late:
        return found
    walkers, stepper = Walkers(system, seed), Stepper(system)
    for number in range(1, rounds + 1):
        for _ in walkers.walk(is_crowded=number % 4 == 0):
            for goal in sought:
                if goal not in found and (run := walkers.run_to(goal)) is not None:
                    found[goal] = shortened(stepper, run, goal)
            if len(found) == len(sought) or limits.late:
                return found
    return found


class Walkers:
    def __init__(self, system: System, seed: int) -> None:
        self._system = system
        self._random = np.random.default_rng(seed)
        self._found = Expansion(program_of(system, reduce=False))
        self._rows = {goal: row for row, goal in enumerate(self._found.program.goals)}
        paths = {path: n for n, path in enumerate(dict.fromkeys(m.path for m in system.moves))}
        self._path = np.array([*(paths[move.path] for move in system.moves), len(paths)])
        """By move, and last for `NO_MOVE`."""
        self._taken = np.ones((len(paths) + 1,) * 2, np.int32)
        """How often each path has followed each other."""
        first = system.initial.to_bytes(8 * system.words, "little")
        self._first = np.frombuffer(first, "<u8")

    def walk(self, *, is_crowded: bool = False) -> Iterator[None]:
        """One round from the first state. It pauses whenever `run_to` may have news.

        Some faults need a full pool. A crowded round is longer, favours no member, and in its first
        half copies the walkers that are furthest from the first state.
        """
        self._reluctance = self._tastes(is_crowded)
        crowding = is_crowded * _STEPS_PER_ROUND
        return self.walk_on(self._first, crowding + _STEPS_PER_ROUND, crowding)

    def walk_on(self, starts: Array, steps: int, crowding: int = 0) -> Iterator[None]:
        """From these states in turn, with the tastes of the last round."""
        self.states = np.resize(starts, (_WALKERS, len(self._first)))
        self.history: list[tuple[Array, Array]] = []
        """For each step, by walker: the one that it was before, and its move."""
        taste = np.arange(_WALKERS) % _TASTES
        last, rarity = np.full(_WALKERS, NO_MOVE), np.full(_WALKERS, np.inf)
        for step in range(1, steps + 1):
            self._found.expand(self.states, range(_WALKERS))
            yield
            moves = self._move(taste)
            pair = self._path[last], self._path[moves]
            np.add.at(self._taken, pair, 1)
            rarity = np.minimum(rarity, self._taken[pair])
            origin = np.arange(_WALKERS)
            if step % _STEPS_BETWEEN_COPIES == 0:
                if step <= crowding:
                    changed = np.bitwise_count(self.states ^ self._first)
                    rarity = -changed.sum(axis=1, dtype=np.float64)
                order = np.argsort(rarity, kind="stable")
                origin[order[-_COPIED * _COPIES :]] = np.repeat(order[:_COPIED], _COPIES)
                rarity.fill(np.inf)
            self.states, taste, last = self.states[origin], taste[origin], moves[origin]
            self.history.append((origin, last))

    def _tastes(self, is_crowded: bool) -> Array:
        """By taste and move, a mean delay. Most faults take many steps of few members."""
        system, random = self._system, self._random
        instance = system.instance
        of_action = {
            action: np.exp(random.normal(0, 1.5, _TASTES)) for action in system.definition.paths
        }
        of_member = {}
        for sort in instance.members:
            count = len(instance.numbers(sort))
            places = random.permuted(np.tile(np.arange(count), (_TASTES, 1)), axis=1).T
            favoured = count if is_crowded else random.geometric(0.4, _TASTES)
            of_member[sort] = np.where(places < favoured, 1.0, 100.0)
        of_mishap = np.exp(random.uniform(0, 5, _TASTES))
        delays = np.ones((len(system.moves), _TASTES), np.float32)
        for row, move in zip(delays, system.moves, strict=True):
            row *= of_action[move.action] * (of_mishap if move.path.effects.rare else 1)
            for member, number in zip(move.action.params, move.arguments, strict=True):
                row *= of_member[member.type][number - 1]
        return delays

    def _move(self, taste: Array) -> Array:
        """Each walker makes the move whose random delay ends first."""
        found = self._found
        sources, moves = found.sources, found.moves
        delays = self._random.standard_exponential(found.count, np.float32)
        delays *= self._reluctance[moves, taste[sources]]
        # A positive float's bits order as it does, which leaves room for the successor's number.
        keys = delays.view(np.int32).astype(np.int64) << 32 | np.arange(found.count)
        least = np.full(_WALKERS, np.iinfo(np.int64).max)
        np.minimum.at(least, sources, keys)
        moving = np.flatnonzero(least < np.iinfo(np.int64).max)
        chosen = least[moving] & 0xFFFFFFFF
        self.states[moving] = found.successors[chosen]
        made = np.full(_WALKERS, NO_MOVE)
        made[moving] = moves[chosen]
        return made

    def run_to(self, goal: Goal) -> Moves | None:
        """That of a walker which meets the goal now, or can in its next move."""
        in_state, by_move = self._found.met[self._rows[goal]].tolist()
        if in_state != kernels.NOWHERE:
            return self._run_of(in_state)
        if by_move != kernels.NOWHERE:
            last = self._found.program.move_that_meets(goal, self.states[by_move])
            return (*self._run_of(by_move), last)
        return None

    def _run_of(self, walker: int) -> Moves:
        run = []
        for origin, moves in reversed(self.history):
            run.append(int(moves[walker]))
            walker = origin[walker]
        return tuple(move for move in reversed(run) if move != NO_MOVE)
