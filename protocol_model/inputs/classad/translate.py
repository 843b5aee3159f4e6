"""ClassAd expressions as Z3 terms.

Whatever HTCondor could compute, the term can be. Variables are named after what they stand for,
so two translations share them without sharing any object, and a term needs no side conditions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import count, product
from math import prod
from typing import Any

import z3

from protocol_model.inputs.classad import concrete, syntax
from protocol_model.inputs.classad.evaluator import Ad, CannotEvaluate, Evaluator
from protocol_model.inputs.classad.functions import FUNCTIONS, unfollowed
from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, either, negate
from protocol_model.inputs.classad.operators import OPERATORS, UNARY
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Constant, Node
from protocol_model.inputs.classad.terms import (
    MAX_CHOICES,
    Kind,
    Term,
    anything,
    first,
    list_of,
    term,
)

__all__ = ["Ad", "Approximation", "Kind", "Term", "Translation", "Unknown", "translate"]


@dataclass(frozen=True)
class Unknown:
    """An attribute whose value is not known. `instant` is empty if it is the same at all."""

    ad: str
    name: str
    instant: str
    value: Term = field(compare=False, repr=False)
    when: Condition = field(compare=False, repr=False)  # it is looked up


@dataclass(frozen=True, eq=False)
class Approximation:
    """A part of the expression that may take values here that it cannot in HTCondor."""

    node: Node
    reason: str
    when: Condition = field(repr=False)  # it does so

    def __str__(self) -> str:
        return f"{syntax.unparse(self.node)}: {self.reason}"


@dataclass(frozen=True)
class Translation:
    value: Term
    unknowns: tuple[Unknown, ...]
    approximations: tuple[Approximation, ...]


def translate(text: str, my: Ad, target: Ad, *, now: Number = None, label: str = "") -> Translation:
    """The expression's value between two ads when `time()` is `now`, or unknown.

    `label`, such as the knob's name, pairs each random() and each eval() of an unknown string with
    its like in another config. Without one, they are shared with nothing.
    """
    return Translator(my, target, now, label).translate(parse(text))


_unknown_value = lru_cache(maxsize=4096)(anything)
_unlabelled = count()
# These gain nothing from being taken case by case.
_ALWAYS_EXACT = frozenset({"&&", "||", "!", "==", "!=", "=?=", "=!=", "+", "-"})


class Translator(Evaluator[Term]):
    def __init__(self, my: Ad, target: Ad, now: Number = None, label: str = "") -> None:
        super().__init__(my, target)
        self._now = now
        self._instant = my.instant or target.instant
        self._ads = my, target
        self._occasion = [label or next(_unlabelled), my.name, target.name, self._instant]
        self._unknowns: dict[tuple[str, str], Unknown] = {}
        self._approximations: list[Approximation] = []
        self._node: Node = syntax.Literal(syntax.UNDEFINED)

    def translate(self, root: Node) -> Translation:
        try:
            value = term(self.value(root))
        except CannotEvaluate as reason:
            self._unknowns.clear()
            self._approximations = [Approximation(root, str(reason), True)]
            value = self._depending_on_everything(root)
        return Translation(value, tuple(self._unknowns.values()), tuple(self._approximations))

    def given(self, ad: Ad, name: str, value: Any) -> Constant | Term:
        if isinstance(value, Kind):
            return self.unknown(ad, name, value)
        return _fold(term(value))

    def unknown(self, ad: Ad, name: str, kinds: Kind = Kind.ANY, when: Condition = True) -> Term:
        instant = "" if ad.steady(name.lower()) else ad.instant
        value = _unknown_value(_variable(ad, name), kinds)
        key = (ad.name, name.lower())
        known = self._unknowns.get(key, Unknown(ad.name, name, instant, value, False))
        self._unknowns[key] = replace(known, when=any_of(known.when, when))
        return value

    def unscoped(self, name: str) -> Term:
        mine = self.unknown(self.my, name)
        if self.target.lacks(name.lower()):
            return mine
        # One that is present and UNDEFINED hides the other ad's.
        hides = z3.Bool(f"{_variable(self.my, name)}:hides")
        absent = all_of(mine.is_a(Kind.UNDEFINED), negate(hides))
        if name.lower() in self.target.attributes:
            return first((absent, self.attribute(self.target, name)), otherwise=mine)
        return first((absent, self.unknown(self.target, name, when=absent)), otherwise=mine)

    def opaque(self, node: Node) -> Term:
        self.draws += 1
        if isinstance(node, syntax.Call) and node.function.lower() == "random":
            match [self.value(argument) for argument in node.arguments] or [1.0]:
                case [int(limit) | float(limit)] if limit is not True and 0 < limit < 2**31:
                    return self._random(limit)
            raise CannotEvaluate("the limit of random() may not be positive")
        self._approximations.append(Approximation(node, "it may have any value", True))
        return self._depending_on_everything(node)

    def _random(self, limit: float) -> Term:
        name = f"random {_digest([limit, self.draws, self._occasion])}"
        draw = z3.Int(name) if isinstance(limit, int) else z3.Real(name)
        bound = term(limit)
        below = draw < bound.integer if isinstance(limit, int) else draw <= bound.real
        value = term(either(all_of(draw >= 0, below), draw, draw * 0))
        self._unknowns[name, ""] = Unknown("", f"random({limit})", self._instant, value, True)
        return value

    def _depending_on_everything(self, node: Node) -> Term:
        """Any value; two configs share it only if they give the same attributes."""
        shape = list(map(_without_children, syntax.walk(node)))
        return anything(_digest([shape, self._surroundings, self.draws, self._occasion]))

    @cached_property
    def _surroundings(self) -> str:
        given = [sorted(ad.attributes.items()) for ad in self._ads]
        texts = [[(key, _describe(value)) for key, value in part] for part in given]
        return _digest([texts, _describe(self._now)])

    def symbolic(
        self, operation: str, arguments: Sequence[Constant | Term], node: Node
    ) -> Constant | Term:
        if operation == "time":
            return self._time()
        self._node = node
        if operation in concrete.LOCAL_FUNCTIONS:
            clock = [] if operation.startswith("user") else [self._time()]
            return unfollowed(self, operation, *map(term, [*arguments, *clock]))
        return _fold(self.operate(operation, *arguments))

    def _time(self) -> Constant | Term:
        if self._now is not None:
            return _fold(term(self._now))
        clock = _unknown_value(f"time()@{self._instant}", Kind.INTEGER)
        self._unknowns["", "time()"] = Unknown("", "time()", self._instant, clock, True)
        return clock

    def operate(self, operation: str, *arguments: Any) -> Term:
        terms = [term(argument) for argument in arguments]
        if operation == "{}":
            return list_of(terms)
        if operation not in ("?", "?:") and (result := self._case_by_case(operation, terms)):
            return result
        if operation in concrete.PURE_FUNCTIONS:
            return FUNCTIONS.get((operation, len(terms)), unfollowed)(self, operation, *terms)
        return (UNARY if len(terms) == 1 else OPERATORS)[operation](self, operation, *terms)

    def _case_by_case(self, operation: str, terms: Sequence[Term]) -> Term | None:
        """Exact, where the arguments have few values: regexp on State, or a boolean times x."""
        options = [argument.choices for argument in terms if argument.choices]
        combinations = prod(map(len, options))
        if len(options) == len(terms) and combinations <= (
            1 if operation in _ALWAYS_EXACT else MAX_CHOICES
        ):
            cases: list[tuple[Condition, Any]] = []
            for case in product(*options):
                result = concrete.apply(operation, [value for _, value in case])
                if result is None:
                    return None
                cases.append((all_of(*(when for when, _ in case)), result))
        elif operation in ("*", "/", "%") and combinations > 1 and terms[1].choices:
            cases = [(when, self.operate(operation, terms[0], v)) for when, v in terms[1].choices]
        elif operation == "*" and combinations > 1 and terms[0].choices:
            return self.operate(operation, terms[1], terms[0])
        else:
            return None
        return first(*cases[:-1], otherwise=cases[-1][1])

    def inexact(self, reason: str, when: Condition) -> None:
        if when is not False:
            self._approximations.append(Approximation(self._node, reason, when))

    def guess(
        self, operation: str, arguments: Sequence[Term], kinds: Kind, when: Condition
    ) -> Term:
        self.inexact(f"the result of {operation} is not followed", when)
        return anything(f"{operation} {kinds.value}", kinds, () if when is False else arguments)


def _fold(value: Term) -> Constant | Term:
    return value if value.constant is None else value.constant


def _variable(ad: Ad, name: str) -> str:
    key = name.lower()
    return f"{ad.name}.{key}" if ad.steady(key) else f"{ad.name}.{key}@{ad.instant}"


def _describe(given: Any) -> str:
    if given is None or isinstance(given, str | Kind):
        return repr(given)
    return " ".join(part.sexpr() for part in term(given).identity)


def _without_children(node: Node) -> list[object]:
    fields = [value if isinstance(value, tuple) else (value,) for value in vars(node).values()]
    own = [part for parts in fields for part in parts if not isinstance(part, Node)]
    return [type(node).__name__, len(syntax.children(node)), own]


def _digest(content: list[object]) -> str:
    return sha256(ascii(content).encode()).hexdigest()[:32]
