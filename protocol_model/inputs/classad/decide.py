"""What an expression comes to when only some attributes are known.

`my` and `target` give attributes as expression text; "undefined" says that one is absent. Any
other may have any value or be absent. So an unscoped name reaches `target` for certain only if
`my` says that it lacks it.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NoReturn

from protocol_model.inputs.classad.evaluator import Ad, CannotEvaluate, Evaluator
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, Constant, Scalar

__all__ = ["ERROR", "UNDEFINED", "decide", "truth"]


_Attributes = tuple[tuple[str, str], ...]


def decide(text: str, my: Mapping[str, str], target: Mapping[str, str]) -> Scalar | None:
    """The value that the expression has whatever the unknowns are, else None (as for a list)."""
    value = _value(text, tuple(my.items()), tuple(target.items()))
    return None if isinstance(value, tuple) else value


def truth(
    text: str, my: Mapping[str, str], target: Mapping[str, str], *, only_boolean: bool = False
) -> bool | None:
    """Whether a policy test passes whatever the unknowns are; None if that depends on them.

    True passes and, unless `only_boolean`, so does any number but zero.
    """
    return _truth(text, tuple(my.items()), tuple(target.items()), only_boolean)


@lru_cache(maxsize=4096)
def _value(text: str, my: _Attributes, target: _Attributes) -> Constant | None:
    node, ads = parse(text), (Ad("MY", dict(my)), Ad("TARGET", dict(target)))
    try:
        return _ClosedEvaluator(*ads).value(node)
    except CannotEvaluate:
        from protocol_model.inputs.classad.prove import only_value

        return only_value(node, *ads)


@lru_cache(maxsize=4096)
def _truth(text: str, my: _Attributes, target: _Attributes, only_boolean: bool) -> bool | None:
    node, ads = parse(text), (Ad("MY", dict(my)), Ad("TARGET", dict(target)))
    try:
        value = _ClosedEvaluator(*ads).value(node)
    except CannotEvaluate:
        from protocol_model.inputs.classad.prove import only_truth

        return only_truth(node, *ads, only_boolean)
    return value is True if only_boolean else isinstance(value, int | float) and value != 0


class _ClosedEvaluator(Evaluator[NoReturn]):
    """Stops at the first unknown that matters, and so needs no Z3."""

    def _stop(self, *_: Any, **__: Any) -> NoReturn:
        raise CannotEvaluate

    given = unknown = unscoped = opaque = symbolic = _stop
