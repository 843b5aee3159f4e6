"""Walks an expression between two ads: looks attributes up, short-circuits and folds constants."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeGuard, TypeVar

from protocol_model.inputs.classad import concrete, syntax
from protocol_model.inputs.classad.parser import (
    MAX_LENGTH,
    MAX_NESTING,
    NotAnExpression,
    parse,
)
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, Constant, Node, Special

Open = TypeVar("Open")  # stands for a value that is not a constant

# Nesting, counted through the attributes that an expression refers to; each counts as two.
MAX_DEPTH = MAX_NESTING + 50
_NAMES_OF_ADS = frozenset({"my", "target", "other", "self", "parent", "root", "toplevel"})


class Ad:
    """What is known of one ClassAd. Names are case-blind, and callbacks get them in lower case.

    An attribute is expression text, a `Term`, a Z3 integer, real or boolean, or the `Kind` of an
    unknown value. The text "undefined" says that it is absent, as does `lacks`. All others are
    unknown. An unknown attribute is the same in all ads of one `name` and `instant`; if `steady`,
    at every instant.
    """

    def __init__(
        self,
        name: str,
        attributes: Mapping[str, Any] | None = None,
        *,
        instant: str = "",
        steady: Callable[[str], bool] = lambda _: False,
        lacks: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.name = name
        self.attributes = {key.lower(): value for key, value in (attributes or {}).items()}
        self.instant = instant
        self.steady = steady
        self._lacks = lacks

    def lacks(self, key: str) -> bool:
        if key not in self.attributes:
            return self._lacks(key)
        given = self.attributes[key]
        return isinstance(given, str) and given.strip().lower() == "undefined"


class CannotEvaluate(Exception):
    """Nothing can be said of the whole expression: HTCondor may abandon its evaluation."""


def is_constant(value: object) -> TypeGuard[Constant]:
    return isinstance(value, int | float | str | Special | tuple)


class Evaluator(ABC, Generic[Open]):
    """One evaluation. A subclass says what becomes of values that are not constants."""

    def __init__(self, my: Ad, target: Ad) -> None:
        self.my, self.target = my, target
        self._values: dict[tuple[Ad, bool, str], tuple[Constant | Open, bool] | None] = {}
        self._crossed = False  # whether a reference has led into the other ad
        self.draws = 0  # of values that may differ each time they are evaluated
        self._depth = 0

    @abstractmethod
    def given(self, ad: Ad, name: str, value: Any) -> Constant | Open:
        """An attribute that its ad gives as something other than text."""

    @abstractmethod
    def unknown(self, ad: Ad, name: str) -> Constant | Open:
        """An attribute of which its ad says nothing."""

    @abstractmethod
    def unscoped(self, name: str) -> Constant | Open:
        """An attribute that MY may or may not have, so that TARGET's may count."""

    @abstractmethod
    def opaque(self, node: Node) -> Constant | Open:
        """A part of the expression whose meaning we do not follow."""

    @abstractmethod
    def symbolic(
        self, operation: str, arguments: Sequence[Constant | Open], node: Node
    ) -> Constant | Open:
        """An operator or function whose result classad2 cannot compute."""

    def value(self, node: Node) -> Constant | Open:
        if self._depth > MAX_DEPTH:
            raise CannotEvaluate("its attributes are nested too deeply")
        self._depth += 1
        result = self._visit(node)
        self._depth -= 1
        return result

    def attribute(self, ad: Ad, name: str) -> Constant | Open:
        key = name.lower()
        if key == "currenttime" and (key not in ad.attributes or ad.lacks(key)):
            return self.value(syntax.Call("time", ()))
        if ad.lacks(key):
            return UNDEFINED
        if key not in ad.attributes:
            return self.unknown(ad, name)
        if not isinstance(text := ad.attributes[key], str):
            return self.given(ad, name, text)
        outer = self.my, self.target, self._crossed
        if ad is not self.my:
            self.my, self.target, self._crossed = self.target, self.my, True
        result = self._once(text, name)
        self.my, self.target, self._crossed = outer
        return result

    def _once(self, text: str, name: str) -> Constant | Open:
        """The value of an attribute's text, worked out once however often it is referred to."""
        key = (self.my, self._crossed, text)
        if key not in self._values:
            self._values[key] = None
            draws = self.draws
            self._depth += 1
            result = self.value(parse(text))
            self._depth -= 1
            self._values[key] = (result, draws == self.draws)
            return result
        if (known := self._values[key]) is None:
            raise CannotEvaluate(f"{name} refers to itself")
        result, repeatable = known
        return result if repeatable else self.opaque(syntax.Reference(name))

    def _visit(self, node: Node) -> Constant | Open:
        match node:
            case syntax.Literal(value):
                return value
            case syntax.Reference(name, scope) if (
                scope != "." and name.lower() not in _NAMES_OF_ADS
            ):
                return self._look_up(name, scope)
            case syntax.Unary(operator, operand):
                return self.apply(operator, [self.value(operand)], node)
            case syntax.Chain():
                return self._chain(node)
            case syntax.Conditional():
                return self._choose(node)
            case syntax.Call():
                return self._call(node)
            case syntax.Subscript():
                return self.apply("[]", self._operands(node), node)
            # Which ad a list's items look into depends on the function that reads them.
            case syntax.List() if not (self._crossed and syntax.references(node)):
                return self.apply("{}", self._operands(node), node)
        return self.opaque(node)

    def _operands(self, node: Node) -> list[Constant | Open]:
        return list(map(self.value, syntax.children(node)))

    def _look_up(self, name: str, scope: str) -> Constant | Open:
        key = name.lower()
        if scope or key == "currenttime":
            return self.attribute(self.target if scope == "TARGET" else self.my, name)
        if self.my.lacks(key):
            return self.attribute(self.target, name)
        return self.attribute(self.my, name) if key in self.my.attributes else self.unscoped(name)

    def _chain(self, node: syntax.Chain) -> Constant | Open:
        left = self.value(node.operands[0])
        for operator, right in zip(node.operators, node.operands[1:], strict=True):
            if operator in ("&&", "||") and isinstance(left, int | float):
                if bool(left) == (operator == "||"):
                    return bool(left)
            elif operator == "?:" and is_constant(left):
                return self.value(right) if left is UNDEFINED else left
            left = self.apply(operator, [left, self.value(right)], node)
        return left

    def _choose(self, node: Node) -> Constant | Open:
        test, then, otherwise = syntax.children(node)
        condition = self.value(test)
        if isinstance(condition, int | float):
            return self.value(then if condition else otherwise)
        if is_constant(condition):
            return UNDEFINED if condition is UNDEFINED else ERROR
        return self.symbolic("?", [condition, self.value(then), self.value(otherwise)], node)

    def _call(self, node: syntax.Call) -> Constant | Open:
        function = node.function.lower()
        match function, node.arguments:
            case "ifthenelse", [_, _, _]:
                return self._choose(node)
            case "debug", [argument]:
                return self.value(argument)
            case "eval", [argument]:
                return self._eval(self.value(argument), node)
            case "ifthenelse" | "debug" | "eval", _:
                return ERROR
            case "time", []:
                return self.symbolic(function, [], node)
        if function in concrete.LOCAL_FUNCTIONS:
            return self.symbolic(function, self._operands(node), node)
        if function not in concrete.PURE_FUNCTIONS:
            return self.opaque(node)
        return self.apply(function, self._operands(node), node)

    def _eval(self, source: Constant | Open, node: Node) -> Constant | Open:
        # Unlike a config file, the string may have C's escapes.
        if not isinstance(source, str) or "\\" in source:
            return self.opaque(node)
        try:
            parse(source)
        except NotAnExpression:
            return self.opaque(node)
        return self._once(source, "eval()")

    def apply(
        self, operation: str, arguments: Sequence[Constant | Open], node: Node
    ) -> Constant | Open:
        constants = [argument for argument in arguments if is_constant(argument)]
        if len(constants) < len(arguments):
            return self.symbolic(operation, arguments, node)
        result = tuple(constants) if operation == "{}" else concrete.apply(operation, constants)
        if result is None:
            raise CannotEvaluate(f"classad2 cannot evaluate {operation}")
        # Attributes that each double the one before would soon fill the memory.
        if isinstance(result, str | tuple) and len(syntax.spell(result)) > MAX_LENGTH:
            raise CannotEvaluate(f"a value has more than {MAX_LENGTH:,} characters")
        return result
