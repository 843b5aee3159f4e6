"""Reachable states from random runs, each with its run. A guess must hold in all of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from protocol_model.engines.backward.facts import Cube, Fact
from protocol_model.engines.backward.likenesses import Likenesses
from protocol_model.engines.backward.steps import Breach
from protocol_model.engines.bounded.solver import Undecided
from protocol_model.engines.compiled.native import Array
from protocol_model.engines.proof.bit_parallel import pack, unpack
from protocol_model.engines.runs.stepper import Stepper
from protocol_model.engines.runs.walkers import NO_MOVE, Walkers
from protocol_model.engines.search import Limits, Moves
from protocol_model.engines.symmetry import Renaming
from protocol_model.spec.system import System

_ROUNDS = 8
_STEPS_AROUND, _STEPS_AFTER_A_SURPRISE = 8, 16
_FOLLOWED = 32
_WIDEST_JOINED = 100_000
_FACTS_KEPT = 1000
_MOST_BYTES = 400_000_000


class Batch(dict[Fact, int]):
    """For each fact, one bit for each of some states."""

    def __init__(self, system: System, numbers: Array, states: Array) -> None:
        self._cells = system.cells
        self.numbers = numbers
        self.states = states
        self.all = (1 << len(numbers)) - 1
        octets = np.ascontiguousarray(states.view(np.uint8).T)
        self._planes = [pack(row & 1 << bit) for row in octets for bit in range(8)]

    def join(self, other: "Batch") -> None:
        pairs = zip(self._planes, other._planes, strict=True)
        self._planes = [ours | theirs << len(self.numbers) for ours, theirs in pairs]
        self.numbers = np.concatenate([self.numbers, other.numbers])
        self.states = np.concatenate([self.states, other.states])
        self.all = (1 << len(self.numbers)) - 1
        self.clear()

    def __missing__(self, fact: Fact) -> int:
        cell, bits = self._cells[fact[0]], 0
        for value in fact[1]:
            equal = self.all
            for place, plane in enumerate(self._planes[cell.offset : cell.offset + cell.width]):
                equal &= plane if value >> place & 1 else self.all ^ plane
            bits |= equal
        if len(self) >= _FACTS_KEPT:
            self.clear()
        self[fact] = bits
        return bits

    def within(self, cube: Cube) -> int:
        bits = self.all
        for fact in cube:
            if not (bits := self[fact] if bits is self.all else bits & self[fact]):
                break
        return bits


class Sighting(NamedTuple):
    """These states of the batch are in a cube, once that is renamed so."""

    batch: Batch
    bits: int
    renaming: Renaming


class Samples:
    def __init__(self, stepper: Stepper, likenesses: Likenesses, seed: int, limits: Limits) -> None:
        self.likenesses = likenesses
        self._stepper = stepper
        self._limits = limits
        self._walkers = Walkers(stepper.system, seed)
        self._random = np.random.default_rng(seed)
        self._earlier: list[Array] = []
        self._moves: list[Array] = []
        """By the number of a visit: the visit before it, and the move from there."""
        self._visits = self._bytes = 0
        self.batches = [self._record(self._walkers.walk(), -1, NO_MOVE) for _ in range(_ROUNDS)]
        self._news: list[Batch] = []

    def sightings(self, cube: Cube) -> Iterator[Sighting]:
        for likeness, renaming in self.likenesses.few_of(cube):
            for batch in self.batches:
                if bits := batch.within(likeness):
                    yield Sighting(batch, bits, renaming)

    def find(self, cube: Cube) -> Sighting | None:
        return next(self.sightings(cube), None)

    def news(self) -> list[Batch]:
        """The samples that have been added since the last call."""
        news, self._news = self._news, []
        return news

    def look_around(self, seen: Sighting) -> None:
        places = self._places(seen)
        walk = self._walkers.walk_on(seen.batch.states[places], _STEPS_AROUND)
        self._add(self._record(walk, seen.batch.numbers[places], NO_MOVE))

    def follow(self, breach: Breach) -> None:
        """Makes its move from some samples that allow it, and looks around where that leads."""
        seen = self.find(breach.before)
        assert seen and breach.move is not None
        move, places = self.likenesses.move(breach.move, seen.renaming), self._places(seen)
        starts = seen.batch.states[places[:_FOLLOWED]]
        for state in starts:
            after = self._stepper.after(int.from_bytes(state.tobytes(), "little"), move)
            state[:] = np.frombuffer(after.to_bytes(state.nbytes, "little"), "<u8")
        walk = self._walkers.walk_on(starts, _STEPS_AFTER_A_SURPRISE)
        self._add(self._record(walk, seen.batch.numbers[places[:_FOLLOWED]], move))

    def run_with(self, breach: Breach) -> Moves:
        """The run to a sample that allows it, and its move."""
        seen = self.find(breach.before)
        assert seen
        earlier, moves = np.concatenate(self._earlier), np.concatenate(self._moves)
        visit = seen.batch.numbers[seen.bits.bit_length() - 1]
        run = [] if breach.move is None else [self.likenesses.move(breach.move, seen.renaming)]
        while visit >= 0:
            run.append(int(moves[visit]))
            visit = earlier[visit]
        return tuple(move for move in reversed(run) if move != NO_MOVE)

    def _places(self, seen: Sighting) -> Array:
        places = np.flatnonzero(unpack(seen.bits, len(seen.batch.numbers)))
        return self._random.permutation(places)[: len(self._walkers.states)]

    def _record(self, walk: Iterator[None], origins: Array | int, move: int) -> Batch:
        """The walk starts from where the move leads from these visits."""
        if self._limits.late:
            raise Undecided(self._limits.cause)
        if self._bytes > _MOST_BYTES:
            raise Undecided("the memory that it may use")
        first, visited = self._visits, []
        for _ in walk:
            visited.append(self._walkers.states.copy())
            width = len(visited[-1])
            if history := self._walkers.history:
                earlier, moves = history[-1][0] + self._visits - width, history[-1][1]
            else:
                earlier, moves = np.resize(origins, width), np.full(width, move)
            self._earlier.append(earlier.astype(np.int32))
            self._moves.append(moves.astype(np.int32))
            self._visits += width
        states = np.concatenate(visited)
        whole = states.view(np.dtype((np.void, states[0].nbytes)))[:, 0]
        places = np.unique(whole, return_index=True)[1]
        self._bytes += len(places) * states[0].nbytes + len(states) * 8
        return Batch(self._stepper.system, first + places, states[places])

    def _add(self, batch: Batch) -> None:
        self._news.append(batch)
        if len(self.batches[-1].numbers) < _WIDEST_JOINED:
            self.batches[-1].join(batch)
        else:
            self.batches.append(batch)
