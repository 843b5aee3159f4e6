"""What an expression comes to when only some attributes are known.

`my` and `target` give attributes as expression text; "undefined" says that one is absent. Any
other may have any value or be absent. So an unscoped name reaches `target` for certain only if
`my` says that it lacks it.
"""

from collections.abc import Mapping
from typing import Any, NoReturn

from protocol_model.inputs.classad.evaluator import Ad, Evaluator, Unfathomable
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, Constant, Scalar

__all__ = ["ERROR", "UNDEFINED", "decide", "truth"]


def decide(text: str, my: Mapping[str, str], target: Mapping[str, str]) -> Scalar | None:
    """The value that the expression has whatever the unknowns are, else None (as for a list)."""
    value = _closed_value(text, Ad("MY", my), Ad("TARGET", target))
    return None if isinstance(value, tuple) else value


def truth(
    text: str, my: Mapping[str, str], target: Mapping[str, str], *, only_boolean: bool = False
) -> bool | None:
    """Whether a policy test passes whatever the unknowns are; None if that depends on them.

    True passes and, unless `only_boolean`, so does any number but zero.
    """
    value = _closed_value(text, Ad("MY", my), Ad("TARGET", target))
    if value is None:
        return None
    return value is True if only_boolean else isinstance(value, int | float) and value != 0


def _closed_value(text: str, my: Ad, target: Ad) -> Constant | None:
    try:
        return _ClosedEvaluator(my, target).value(parse(text))
    except Unfathomable:
        return None


class _ClosedEvaluator(Evaluator[NoReturn]):
    """Stops at the first unknown that matters, and so needs no Z3."""

    def _stop(self, *_: Any, **__: Any) -> NoReturn:
        raise Unfathomable

    given = unknown = unscoped = opaque = symbolic = _stop
