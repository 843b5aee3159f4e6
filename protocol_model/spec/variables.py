"""The state and the constants of a model, as rules read and write them."""

from enum import Enum
from typing import Any, Generic, TypeVar, cast

from protocol_model.spec import terms
from protocol_model.spec.expressions import Expr, Value, as_term
from protocol_model.spec.run import current
from protocol_model.spec.terms import Term
from protocol_model.spec.types import (
    Declaration,
    ModelError,
    Range,
    Sort,
    Type,
    check_sorts,
    check_type,
    encode,
)

T = TypeVar("T")
Key = Value | tuple[Value, ...]


class _Indexed(Declaration):
    def __init__(self, name: str, kind: Type, per: tuple[Sort, ...], **more: Any) -> None:
        check_type(name, kind)
        check_sorts(name, per)
        super().__init__(name, kind, per, **more)

    def __setattr__(self, name: str, value: object) -> None:
        if name != "value":
            raise ModelError(f"assign to {self.name}[...] or its .value, not to .{name}")
        object.__setattr__(self, name, value)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Declaration):
            return self is other
        raise ModelError(f"{self.name} needs an index, or .value if it has none")

    __hash__ = object.__hash__

    def _index(self, key: Key) -> tuple[Term, ...]:
        if isinstance(key, Expr) and self.per == (key.term.type,):
            return (key.term,)
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) != len(self.per):
            raise ModelError(f"{self.name} is indexed by ({', '.join(s.name for s in self.per)})")
        return tuple(map(as_term, parts, self.per))

    def __getitem__(self, key: Key) -> Expr:
        return Expr(current().read(self, self._index(key)))

    def __bool__(self) -> bool:
        raise ModelError(f"{self.name} needs an index, or .value if it has none")

    @property
    def value(self) -> Expr:
        return self[()]


class Table(_Indexed):
    """Constants that the instance gives: `Table("owner", User, Job)` is each job's owner."""

    def __init__(self, name: str, kind: Type, *per: Sort) -> None:
        super().__init__(name, kind, per, constant=True)

    def always(self, value: Enum | int) -> bool:
        """Whether every entry has this value, which spares a rule from looking any up."""
        return current().context.domains[self] == {encode(value)}


class Variable(_Indexed):
    """Part of the state: `Variable("state", State, Slot)` is each slot's state.

    It starts as False, 0, None or the first member of its enumeration, unless `initial` is given.
    It goes back to that when its `owner` restarts, unless it `survives_restart`.
    """

    def __init__(
        self,
        name: str,
        kind: Type,
        *per: Sort,
        initial: Enum | int = 0,
        owner: str | None = None,
        survives_restart: bool = False,
    ) -> None:
        if initial and isinstance(kind, Sort):
            raise ModelError(f"{name} must start as None: rules treat all members alike")
        if initial != 0:
            as_term(initial, kind)
        super().__init__(
            name, kind, per, initial=encode(initial), owner=owner, survives_restart=survives_restart
        )

        if isinstance(kind, Range) and kind.top and not 0 <= self.initial <= kind.top:
            raise ModelError(f"{name} must start from 0 to {kind.top}")

    def __setitem__(self, key: Key, value: Value) -> None:
        current().write(self, self._index(key), as_term(value, self.type))

    @property
    def value(self) -> Expr:
        return self[()]

    @value.setter
    def value(self, value: Value) -> None:
        self[()] = value

    def reset(self, *index: Value) -> None:
        self[index] = Expr(terms.const(self.type, self.initial))


class Counter(Variable):
    """A number that starts at 0. Its `type` is the range for any copy of it."""

    def __init__(
        self,
        name: str,
        *per: Sort,
        top: int,
        owner: str | None = None,
        survives_restart: bool = False,
    ) -> None:
        kind = Range(name, top)
        super().__init__(name, kind, *per, owner=owner, survives_restart=survives_restart)


class Setting(Generic[T]):
    """Any Python object that the instance gives. Calling the setting returns it."""

    def __call__(self) -> T:
        return cast(T, current().context.domains.instance.settings[self])
