"""Guesses a lemma: a few of a cube's facts that no sample shows together."""

from collections.abc import Sequence
from functools import cache
from math import log

from protocol_model.engines.backward.facts import Cube, Fact
from protocol_model.engines.backward.samples import Samples, Sighting
from protocol_model.engines.guessing import unseen_parts, without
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
        facts = sorted(cube, key=self._cost)
        parts = unseen_parts(
            facts, self._lacking, lambda p: sum(map(self._cost, p)), _MOST_ATTEMPTS
        )
        return tuple(next(parts))

    def _lacking(self, part: Sequence[Fact], whole: Sequence[Fact]) -> list[int] | None:
        """If `part` is seen: the places of the few facts of `whole` that one such state lacks."""
        if not (seen := self._samples.find(tuple(part))):
            return None
        bits, missing = seen.bits, []
        for place, fact in enumerate(self._samples.likenesses.cube(tuple(whole), seen.renaming)):
            if narrowed := bits & seen.batch[fact]:
                bits = narrowed
            else:
                missing.append(place)
        return missing

    def _survives_scrutiny(self, core: Cube) -> bool:
        """Where few samples come within one fact of refuting the guess, walk on from these."""
        for part in (tuple(without(core, fact)) for fact in core):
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
