"""Expressions that read the clock: at one time, and at every second of a span."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, product
from typing import Any, NoReturn

from protocol_model.allocation.expressions import evaluate
from protocol_model.inputs.ads import is_literal
from protocol_model.inputs.classad import concrete
from protocol_model.inputs.classad.evaluator import Ad, CannotEvaluate, Evaluator
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import UNDEFINED, Constant, Node, unparse
from protocol_model.site.expression import reads

_CLOCK = re.compile(
    r'(?i)("(?:\\.|[^"\\])*")|\btime\(\s*\)|\b(?:(?:my|target)\.)?currenttime\b(?!\s*\()'
)
_MONOTONE = {*"+-*/<>", "<=", ">=", "int", "real", "floor", "ceil", "ceiling", "round"}
"""In each argument, so their extremes are at the ends of the arguments' ranges."""
_EQUALITIES = {"==", "!=", "=?=", "=!="}
_MOST_PARTS = 100
"""Into which a span is cut. Each change of value takes about ten."""


def at_time(text: str, now: int) -> str:
    """With this time in place of the clock."""
    return text if is_literal(text) else _CLOCK.sub(lambda found: found[1] or str(now), text)


def values_between(
    first: int, last: int, text: str, my: Mapping[str, str], target: Mapping[str, str] | None = None
) -> Iterator[Constant | None]:
    """Those that the expression takes in turn. None may be any."""
    ads = Ad("MY", my, lacks=lambda _: True), Ad("TARGET", target, lacks=lambda _: True)
    parts = _halving(first, last, parse(text), ads)
    yield from (value for value, _ in groupby(islice(parts, _MOST_PARTS)))
    yield from (None for _ in islice(parts, 1))


def may_pass(first: int, last: int, test: str, ad: Mapping[str, str]) -> bool:
    values = values_between(first, last, test, ad)
    return any(each is None or (isinstance(each, int | float) and each) for each in values)


def _halving(first: int, last: int, node: Node, ads: tuple[Ad, Ad]) -> Iterator[Constant | None]:
    try:
        value = _OverASpan(*ads, first, last).value(node)
        if isinstance(value, _Range):
            raise _Varies
    except _Varies:
        yield from _halving(first, middle := (first + last) // 2, node, ads)
        yield from _halving(middle + 1, last, node, ads)
    except CannotEvaluate:
        yield None
    else:
        yield value


@dataclass(frozen=True)
class _Range:
    least: float
    most: float


class _Varies(Exception):
    """The span is too long to tell."""


class _OverASpan(Evaluator[_Range]):
    def __init__(self, my: Ad, target: Ad, first: int, last: int) -> None:
        super().__init__(my, target)
        self._clock = first if first == last else _Range(first, last)

    def _never(self, *_: Any, **__: Any) -> NoReturn:
        raise AssertionError("both ads are known whole")

    given = unknown = unscoped = _never

    def opaque(self, node: Node) -> Constant:
        """Such as a member of a nested ad, which HTCondor's library can look up."""
        ads = self.my.attributes, self.target.attributes
        read = reads([text := unparse(node)], *ads)
        if read.impure or "currenttime" in read.attributes:
            raise CannotEvaluate
        value = evaluate(text, read, *ads)
        if value is None and evaluate(f"isUndefined({text})", read, *ads):
            return UNDEFINED
        if value is None:
            raise CannotEvaluate
        return value

    def symbolic(
        self, operation: str, arguments: Sequence[Constant | _Range], node: Node
    ) -> Constant | _Range:
        if operation == "time":
            return self._clock
        if operation in concrete.LOCAL_FUNCTIONS:
            raise CannotEvaluate  # The daemon's time zone and maps are not ours.
        if not self._is_extreme_at_the_ends(operation, arguments, node):
            raise _Varies
        ends = ((a.least, a.most) if isinstance(a, _Range) else (a,) for a in arguments)
        values = {self.apply(operation, each, node) for each in product(*ends)}
        if len(values) == 1:
            return values.pop()
        numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
        if len(numbers) < len(values):
            raise _Varies
        return _Range(min(numbers), max(numbers))

    def _is_extreme_at_the_ends(
        self, operation: str, arguments: Sequence[Constant | _Range], node: Node
    ) -> bool:
        if operation in _EQUALITIES:
            # These raise, unless one side stays clear of the other.
            self.symbolic("<", arguments, node)
            self.symbolic(">", arguments, node)
            return True
        if operation in ("/", "%") and isinstance(arguments[1], _Range):
            return False
        if operation == "%":
            return not isinstance(self.symbolic("/", arguments, node), _Range)
        return operation in _MONOTONE
