"""Guesses a lemma: a few of a cube's facts that no sample shows together."""

import heapq
from functools import cache
from math import log

from protocol_model.engines.backward.facts import Cube, Fact
from protocol_model.engines.backward.samples import Samples, Sighting
from protocol_model.spec.system import System

_COST_OF_A_FACT = 3
"""A rare one costs more, as it is easily missed beside the others by chance."""
_MOST_ATTEMPTS = 2000
"""To find the cheapest facts. After that, some of which none can be dropped will do."""
_SCARCE = 300
"""Fewer samples than this say little about what else can be so in them."""


class Guesser:
    def __init__(self, system: System, samples: Samples) -> None:
        self._cells = system.cells
        self._samples = samples
        self._cost = cache(self._cost_of)
        self._scrutinised: set[frozenset[Fact]] = set()

    def guess(self, cube: Cube) -> Cube | None:
        """None if a sample is in the cube."""
        while not self._samples.find(cube):
            if self._survives_scrutiny(core := self._cheapest(cube)):
                return self._widened(core)
        return None

    def _cost_of(self, fact: Fact) -> float:
        batch = self._samples.batches[0]
        return _COST_OF_A_FACT - log((batch[fact].bit_count() + 1) / len(batch.numbers))

    def _cheapest(self, cube: Cube) -> Cube:
        """Each sighting of too few facts names others, one of which is needed. Sets are bits."""
        cube = tuple(sorted(cube, key=self._cost))
        needs: list[int] = []
        queue, queued = [(0.0, 0)], set[int]()
        while len(queued) < _MOST_ATTEMPTS:
            cost, chosen = heapq.heappop(queue)
            if not (unmet := [need for need in needs if not need & chosen]):
                part = tuple(fact for place, fact in enumerate(cube) if chosen >> place & 1)
                if not (seen := self._samples.find(part)):
                    return part
                needs += (unmet := [self._lacking(seen, cube)])
            need = min(unmet, key=int.bit_count)
            for place, fact in enumerate(cube):
                if need >> place & 1 and (more := chosen | 1 << place) not in queued:
                    queued.add(more)
                    heapq.heappush(queue, (cost + self._cost(fact), more))
        for fact in reversed(cube):
            if not self._samples.find(part := _without(cube, fact)):
                cube = part
        return cube

    def _lacking(self, seen: Sighting, cube: Cube) -> int:
        """The few facts of the cube that are missing in one of these states."""
        bits, missing = seen.bits, 0
        for place, fact in enumerate(self._samples.likenesses.cube(cube, seen.renaming)):
            if narrowed := bits & seen.batch[fact]:
                bits = narrowed
            else:
                missing |= 1 << place
        return missing

    def _survives_scrutiny(self, core: Cube) -> bool:
        """Where few samples come within one fact of refuting the guess, walk on from these."""
        for part in (_without(core, fact) for fact in core):
            if frozenset(part) not in self._scrutinised and (scarce := self._if_scarce(part)):
                self._samples.look_around(max(scarce, key=lambda seen: seen.bits.bit_count()))
                self._scrutinised.add(frozenset(part))
                if self._samples.find(core):
                    return False
        return True

    def _if_scarce(self, cube: Cube) -> list[Sighting]:
        found, count = [], 0
        for seen in self._samples.sightings(cube):
            found.append(seen)
            if (count := count + seen.bits.bit_count()) >= _SCARCE:
                return []
        return found

    def _widened(self, core: Cube) -> Cube:
        facts = dict(core)
        for cell in facts:
            others = tuple(fact for fact in facts.items() if fact[0] is not cell)
            for value in sorted({*self._cells[cell].values} - facts[cell]):
                if not self._samples.find(((cell, frozenset({value})), *others)):
                    facts[cell] |= {value}
        return tuple(facts.items())


def _without(cube: Cube, fact: Fact) -> Cube:
    return tuple(other for other in cube if other != fact)
