"""The base of the API's options, which take what the command line takes."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from protocol_model.errors import BadInput

_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


@dataclass(frozen=True)
class Options:
    """Text becomes the choice or path that it names, and a lone item a list. All else that does
    not fit a field's type is refused."""

    def __post_init__(self) -> None:
        for name, hint in _hints(type(self)).items():
            given = getattr(self, name)
            try:
                object.__setattr__(self, name, _converted(given, hint))
            except ValueError:
                raise BadInput(f"{name} must be {_described(hint)}, not {given!r}") from None


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _converted(value: object, hint: Any) -> object:
    kinds = _alternatives(hint)
    if any(_fits(value, kind) for kind in kinds):
        return value
    for kind in kinds:
        with suppress(ValueError):
            if get_origin(kind) is Sequence:
                several = isinstance(value, Collection) and not isinstance(value, str)
                items: Any = value if several else [value]
                return tuple(_converted(item, *get_args(kind)) for item in items)
            if isinstance(value, str) and isinstance(kind, type) and issubclass(kind, Path | Enum):
                return kind(value)
    raise ValueError


def _fits(value: object, kind: Any) -> bool:
    if kind in (int, float):
        return isinstance(value, (int, kind)) and not isinstance(value, bool)
    return get_origin(kind) is not Sequence and isinstance(value, get_origin(kind) or kind)


def _described(hint: Any) -> str:
    def one(kind: Any) -> str:
        if get_origin(kind) is Sequence:
            return f"a list of {_described(*get_args(kind))}"
        if isinstance(kind, type) and issubclass(kind, Enum):
            return " or ".join(repr(each.value) for each in kind)
        return str(kind.__name__)

    return " or ".join(one(kind) for kind in _alternatives(hint) if kind is not NoneType)
