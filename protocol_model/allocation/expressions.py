"""Evaluating policy with HTCondor's own ClassAd library, once for each case that it tells apart."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from protocol_model.allocation.pool import Ad, Pool
from protocol_model.inputs.classad.concrete import library
from protocol_model.inputs.classad.decide import decide
from protocol_model.site.expression import Reads, reads

Value = bool | int | float | str | None
"""None stands for undefined, error, a list or an ad."""

_OUR_FUNCTIONS = frozenset({"c_int", "c_float"})
"""They stand in derived tests, and HTCondor's library does not know them."""


class Definitions:
    """Every text that an attribute has in any ad, to tell what an expression may read."""

    def __init__(self, ads: Iterable[Ad]) -> None:
        self.texts: dict[str, dict[str, None]] = {}
        self._reads: dict[str, Reads] = {}
        for ad in ads:
            for name, text in ad.items():
                self.texts.setdefault(name, {})[text] = None

    def reads(self, expression: str) -> Reads:
        if expression not in self._reads:
            self._reads[expression] = reads([expression], lambda key: self.texts.get(key, ()))
        return self._reads[expression]

    def read_by(self, *expressions: str | None) -> set[str]:
        return {name for text in expressions if text for name in self.reads(text).attributes}


class Question(NamedTuple):
    text: str
    label: str | None = None
    """Its name in a gap. Without one, stand-ins are good enough."""
    of_job: bool = False
    """Whether MY is the job's ad, and not the slot's."""


class Evaluator:
    """Gives an expression's value, and notes a gap where that rests on something not known."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        ads = [kind.ad for kind in pool.kinds] + [batch.ad for batch in pool.batches]
        self.definitions = Definitions([*ads, *pool.seen_claims])
        self.gaps: dict[str, str] = {}
        self._values: dict[tuple[object, ...], Value] = {}
        self._open: dict[tuple[object, ...], str | None] = {}

    def value(self, question: Question, slot: Ad, job: Ad) -> Value:
        key = self._key(question, slot, job)
        if key not in self._values:
            ads = (job, slot) if question.of_job else (slot, job)
            self._values[key] = evaluate(question.text, self.definitions.reads(question.text), *ads)
            label = question.label
            if label and label not in self.gaps and (gap := self.gap(question, slot, job)):
                self.gaps[label] = f"{label} {gap}"
        return self._values[key]

    def number(self, question: Question, slot: Ad, job: Ad) -> float | None:
        value = self.value(question, slot, job)
        return float(value) if isinstance(value, int | float) and not math.isnan(value) else None

    def gap(self, question: Question, slot: Ad, job: Ad) -> str | None:
        """What the value depends on, if the two ads do not decide it."""
        read, pool = self.definitions.reads(question.text), self.pool
        sides = [(slot, pool.open_in_slots), (job, pool.open_in_jobs)]
        cures = {n: side[n] for n in read.attributes for _, side in sides if n in side}
        if not cures and not read.impure:
            return None
        key = self._key(question, slot, job)
        if key not in self._open:
            known = [
                {name: ad.get(name, "undefined") for name in read.attributes if name not in side}
                for ad, side in sides[:: -1 if question.of_job else 1]
            ]
            names = ", ".join([*map(read.attributes.__getitem__, cures), *read.impure])
            gap = "; ".join([f"depends on {names}", *dict.fromkeys(filter(None, cures.values()))])
            self._open[key] = gap if decide(question.text, *known) is None else None
        return self._open[key]

    def _key(self, question: Question, slot: Ad, job: Ad) -> tuple[object, ...]:
        names = self.definitions.reads(question.text).attributes
        return question, *map(slot.get, names), *map(job.get, names)


def evaluate(expression: str, read: Reads, my: Ad, target: Ad) -> Value:
    if _OUR_FUNCTIONS & read.functions.keys():
        ads = ({name: ad.get(name, "undefined") for name in read.attributes} for ad in (my, target))
        decided = decide(expression, *ads)
        return decided if isinstance(decided, int | float | str) else None

    def lines(ad: Ad) -> tuple[str, ...]:
        names = ad if read.may_be_any else read.attributes
        return tuple(f"{name} = {ad[name]}" for name in names if name in ad)

    asking = _parsed((*lines(my), f"_asked_ = {expression}"))
    value = library().ExprTree("MY._asked_").eval(asking, _parsed((*lines(target), "_asked_ = 0")))
    return value if type(value) in (bool, int, float, str) else None


@lru_cache(maxsize=4096)
def _parsed(lines: tuple[str, ...]) -> object:
    classad2, text = library(), "\n".join(line.replace("\n", " ") for line in lines)
    return classad2.parseOne(text, classad2.ParserType.Old)


def number_in(ad: Ad, expression: str) -> float | None:
    """For an expression that has one ad to look at."""
    value = evaluate(expression, reads([expression], ad), ad, {})
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None
