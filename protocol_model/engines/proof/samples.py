"""Reachable states of a finite instance, from random walks. A guess must hold in all of them."""

import random
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from protocol_model.engines.bounded.circuit import OFF, Options, Wire
from protocol_model.engines.bounded.solver import Undecided
from protocol_model.engines.proof.bit_parallel import BitParallel, Precomputed, pack, unpack
from protocol_model.engines.proof.finite_instance import FiniteInstance, Way
from protocol_model.engines.proof.guided_samples import guided_samples
from protocol_model.engines.proof.invariants import Invariant
from protocol_model.engines.search import Limits
from protocol_model.spec.model import Action
from protocol_model.spec.terms import Param, Read, Term

_WALKERS = 8192
_DRAWS = 16
"""For each walker, where most tables are excluded."""
_MOST_ROUNDS = 8
_STEPS_PER_ROUND = 12
_STEPS_PER_SAMPLE = 3
_FOLLOWERS = 2048
"""The walkers that look around a state which the first walks missed."""
_WIDEST_JOINED = 60_000
_WIRES_KEPT = 5000
_COPIES = 16
"""Of the walkers that show something rare."""


class Samples:
    def __init__(
        self,
        model: FiniteInstance,
        watched: Sequence[Invariant],
        excluded: Term,
        seed: int,
        limits: Limits,
    ) -> None:
        self._excluded = model.holds(excluded)
        self._model = model
        self._limits = limits
        self._random = random.Random(seed)
        self._numpy = np.random.default_rng(seed)
        self._broken: set[Invariant] = set()
        self._survived: set[tuple[Invariant, object]] = set()
        self._seen = np.zeros((len(model.state_inputs),) * 2, np.float32)
        """How often each two inputs were on together."""
        self._next = {
            wire: model.computed[cell].get(value, OFF)
            for cell in model.computed
            for value, wire in model.state[cell].items()
        }
        self._breaks = {
            each: model.any_of((model.broken(each), model.holds(each.never))) for each in watched
        }
        self._guards = Precomputed(model, (way.possible for way in model.ways))
        self._effects = Precomputed(model, [*self._next.values(), *self._breaks.values()])
        self._rounds = self._walk()
        self.batches: list[BitParallel] = []

    def explore(self, goals: Sequence[Invariant], rounds: int = _MOST_ROUNDS) -> None:
        """Go on with the walks for so many rounds, or until they break one of these invariants."""
        visited: list[BitParallel] = []
        for _ in range(rounds):
            if self._broken.isdisjoint(goals):
                visited += next(self._rounds, ())
        if visited:
            self.batches.append(self._join(visited))

    def refute(self, invariant: Invariant) -> bool:
        for batch in self.batches:
            if invariant not in self._broken and (invariant, batch.name) not in self._survived:
                if batch[self._model.holds(invariant.never)]:
                    self._broken.add(invariant)
                self._survived.add((invariant, batch.name))
                batch.keep_within(_WIRES_KEPT)
        return invariant in self._broken

    def follow(
        self, batch: BitParallel, bits: int, way: Way, arguments: Mapping[Param, int]
    ) -> None:
        """Make this step from some of a batch's states, and look around where it leads."""
        now = self._select(batch, self._among(batch, bits, _FOLLOWERS))
        for member, options in self._model.params.items():
            now.update(
                {wire: now.all * (n == arguments.get(member, 1)) for n, wire in options.items()}
            )
        now.update({other.taken: 0 for other in self._model.ways})
        now[way.taken] = now[way.possible]
        self._walk_on(self._successors(now))

    def look_around(self, batch: BitParallel, bits: int) -> None:
        self._walk_on(self._select(batch, self._among(batch, bits, _FOLLOWERS)))

    def _walk_on(self, start: BitParallel) -> None:
        """Joining batches saves calls, but forgets what has been worked out for them."""
        is_small = bool(self.batches) and self.batches[-1].width < _WIDEST_JOINED
        earlier = [self.batches.pop()] if is_small else []
        self.batches.append(self._join([*earlier, self._bare(start), *self._round(start)]))

    def _walk(self) -> Iterator[list[BitParallel]]:
        """Guided runs go deep with a few choices of the tables, and walks broad with all of them.
        These last twice as long as it takes for new pairs of values to stop turning up."""
        visited, last_news = [first := self._first_states()], 0
        self.batches.append(self._bare(first))
        for number in range(1, _MOST_ROUNDS + 1):
            known = np.count_nonzero(self._seen)
            deep = guided_samples(
                self._model, self._tables_of(first, number), self._random.getrandbits(32)
            )
            broad = self._round(self._favour_the_rare(visited[-1]))
            yield [deep, *self._round(self._favour_the_rare(deep))[:1], *(visited := broad)]
            last_news = number if np.count_nonzero(self._seen) > known else last_news
            if number > 2 * last_news:
                return

    def _tables_of(self, states: BitParallel, walker: int) -> dict[Read, int]:
        return {
            cell: next(value for value, wire in options.items() if states[wire] >> walker & 1)
            for cell, options in self._model.state.items()
            if cell.variable.constant
        }

    def _first_states(self) -> BitParallel:
        """With any tables but the excluded ones."""
        drawn = self._draw(_WALKERS if self._excluded == OFF else _WALKERS * _DRAWS)
        if self._excluded == OFF:
            return drawn
        if not (allowed := drawn.all ^ drawn[self._excluded]):
            raise Undecided("a lack of small pools that are well formed")
        return self._select(drawn, self._among(drawn, allowed, _WALKERS))

    def _draw(self, count: int) -> BitParallel:
        inputs: dict[Wire, int] = {}
        for cell, options in self._model.state.items():
            possible = [*options] if cell.variable.constant else [cell.variable.initial]
            values = self._numpy.choice(possible, count)
            inputs |= {wire: pack(values == value) for value, wire in options.items()}
        return BitParallel(self._model, count, inputs)

    def _round(self, states: BitParallel) -> list[BitParallel]:
        if self._limits.late:
            raise Undecided(self._limits.cause)
        liked = {action: self._liking(action, states) for action in self._model.definition.paths}
        visited = []
        for number in range(1, _STEPS_PER_ROUND + 1):
            for options in self._model.params.values():
                states.update(self._pick(options, states))
            self._guards.fill_in(states)
            idle = states.all
            for way in self._random.sample(self._model.ways, len(self._model.ways)):
                able = idle & liked[way.action] & states[way.possible]
                willing = able and able & self._coins(states)
                states[way.taken] = willing
                idle ^= states[way.taken]
            states = self._successors(states)
            if number % _STEPS_PER_SAMPLE == 0:
                visited.append(self._bare(states))
        return visited

    def _liking(self, action: Action, states: BitParallel) -> int:
        """A walker that leaves out some actions, above all mishaps, gets further with the rest."""
        if all(path.effects.rare for path in self._model.definition.paths[action]):
            return self._coins(states) & self._coins(states) & self._coins(states)
        return self._coins(states) | self._coins(states)

    def _successors(self, now: BitParallel) -> BitParallel:
        self._effects.fill_in(now)
        self._broken.update(each for each, wire in self._breaks.items() if now[wire])
        later = {wire: now[self._next.get(wire, wire)] for wire in self._model.state_inputs}
        return BitParallel(self._model, now.width, later)

    def _coins(self, states: BitParallel) -> int:
        return self._random.getrandbits(states.width)

    def _pick(self, options: Options, states: BitParallel) -> dict[Wire, int]:
        """The first members are picked most often, so that more happens to each of them."""
        *others, last = options.values()
        picked, left = {}, states.all
        for wire in others:
            picked[wire] = left & self._coins(states)
            left ^= picked[wire]
        return picked | {last: left}

    def _favour_the_rare(self, states: BitParallel) -> BitParallel:
        """Move up to half of the walkers to those that show the pairs of values seen least."""
        if states.width > _WALKERS:
            states = self._select(states, self._numpy.permutation(states.width)[:_WALKERS])
        wires = self._model.state_inputs
        flags = np.array([unpack(states[wire], states.width) for wire in wires], np.float32)
        together = np.triu(flags @ flags.T, 1) if wires else self._seen
        self._seen += together
        pairs = np.argwhere(together)
        order = np.argsort(self._seen[together > 0], kind="stable")
        rare = pairs[order[: states.width // 2 // _COPIES]]
        moved = [self._among(states, states[wires[a]] & states[wires[b]], _COPIES) for a, b in rare]
        stay = self._numpy.permutation(states.width)[len(rare) * _COPIES :]
        return self._select(states, np.concatenate([*moved, stay]))

    def _among(self, states: BitParallel, bits: int, count: int) -> NDArray[np.int64]:
        return self._numpy.choice(np.flatnonzero(unpack(bits, states.width)), count)

    def _select(self, states: BitParallel, chosen: NDArray[np.int64]) -> BitParallel:
        wires = self._model.state_inputs
        inputs = {wire: pack(unpack(states[wire], states.width)[chosen]) for wire in wires}
        return BitParallel(self._model, len(chosen), inputs)

    def _bare(self, states: BitParallel) -> BitParallel:
        """Without the gates that a step from these states works out."""
        return BitParallel(
            self._model, states.width, {w: states[w] for w in self._model.state_inputs}
        )

    def _join(self, batches: Sequence[BitParallel]) -> BitParallel:
        inputs = {
            wire: int.from_bytes(b"".join(b[wire].to_bytes(b.width // 8) for b in batches))
            for wire in self._model.state_inputs
        }
        return BitParallel(self._model, sum(batch.width for batch in batches), inputs)
