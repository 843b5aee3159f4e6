"""Evaluating policy with HTCondor's own ClassAd library, once for each case that it tells apart."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from protocol_model.allocation.pool import Ad
from protocol_model.inputs.classad.concrete import PURE_FUNCTIONS, library
from protocol_model.inputs.classad.decide import decide
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Call, Reference, walk

Value = bool | int | float | str | None
"""None stands for undefined, error, a list or an ad."""


class Reads(NamedTuple):
    attributes: dict[str, str]
    """Those that an expression may read, directly or not: lower case -> as spelt."""
    impure: dict[str, str]
    """Its calls of functions that read more than their arguments, such as the clock."""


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
            found = self._reads[expression] = Reads({}, {})
            pending = [expression]
            for node in (
                node for text in pending if not text.isdecimal() for node in walk(parse(text))
            ):
                if (
                    isinstance(node, Reference)
                    and (name := node.name.lower()) not in found.attributes
                ):
                    found.attributes[name] = node.name
                    pending += self.texts.get(name, ())
                elif isinstance(node, Call):
                    name = node.function.lower()
                    if name not in PURE_FUNCTIONS and name != "ifthenelse":
                        found.impure[name] = f"{node.function}()"
        return self._reads[expression]


class Evaluator:
    """Gives an expression's value, and notes a doubt where that rests on something not known."""

    def __init__(
        self, definitions: Definitions, known: set[str], guessed: Mapping[str, str]
    ) -> None:
        self.definitions = definitions
        self.known = (known | definitions.texts.keys()) - guessed.keys()
        self.guessed = guessed
        self.doubts: dict[str, str] = {}
        self._values: dict[tuple[str | None, ...], Value] = {}

    def value(self, label: str | None, expression: str, my: Ad, target: Ad) -> Value:
        """`label` names the expression in a doubt; without one, the guesses are good enough."""
        reads = self.definitions.reads(expression)
        key = (expression, *map(my.get, reads.attributes), *map(target.get, reads.attributes))
        if key not in self._values:
            self._values[key] = _evaluate(expression, reads, my, target)
            if label and label not in self.doubts:
                self._doubt(label, expression, reads, my, target)
        return self._values[key]

    def number(self, label: str | None, expression: str, my: Ad, target: Ad) -> float | None:
        value = self.value(label, expression, my, target)
        return float(value) if isinstance(value, int | float) and not math.isnan(value) else None

    def _doubt(self, label: str, expression: str, reads: Reads, my: Ad, target: Ad) -> None:
        unknown = {n: spelt for n, spelt in reads.attributes.items() if n not in self.known}
        if not unknown and not reads.impure:
            return
        certain = [name for name in reads.attributes if name in self.known]
        ads = ({name: ad.get(name, "undefined") for name in certain} for ad in (my, target))
        if decide(expression, *ads) is None:
            cures = dict.fromkeys(self.guessed.get(name, _GIVE_A_VALUE) for name in unknown)
            names = ", ".join([*unknown.values(), *reads.impure.values()])
            self.doubts[label] = "; ".join([f"{label} depends on {names}", *cures])


_GIVE_A_VALUE = "give it a value with STARTD_ATTRS, or with +Name in the submit file"


def _evaluate(expression: str, reads: Reads, my: Ad, target: Ad) -> Value:
    classad2 = library()

    def classad(attributes: Ad, asked: str) -> object:
        lines = [f"{name} = {attributes[name]}" for name in reads.attributes if name in attributes]
        lines.append(f"_asked_ = {asked}")
        text = "\n".join(line.replace("\n", " ") for line in lines)
        return classad2.parseOne(text, classad2.ParserType.Old)

    value = classad2.ExprTree("MY._asked_").eval(classad(my, expression), classad(target, "0"))
    return value if type(value) in (bool, int, float, str) else None
