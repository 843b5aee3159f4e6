"""Records: values with named fields, and the variables that keep them."""

from collections.abc import Collection, Mapping
from typing import ClassVar, Generic, Self, TypeVar

from protocol_model.spec import terms
from protocol_model.spec.expressions import Expr, Value, as_term, holds, ite
from protocol_model.spec.run import current
from protocol_model.spec.types import ModelError, Sort, Type, caller, check_type
from protocol_model.spec.variables import Key, Variable


class Field:
    """Part of a record. Unless it is given, it is False, 0, None or an enumeration's first."""

    def __init__(self, kind: Type) -> None:
        check_type("a field", kind)
        self.type, self.origin = kind, caller()

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, record: "Record | None", _: type) -> Expr:
        if record is None:
            raise ModelError(f"{self.name} is a field: read it from a record")
        return record.__getattr__(self.name)


class Record:
    """Declare a kind of record as a subclass, with a `Field` for each part."""

    declared: ClassVar[Mapping[str, Field]] = {}
    _given: Mapping[str, Value]

    def __init_subclass__(cls) -> None:
        own = {name: each for name, each in vars(cls).items() if isinstance(each, Field)}
        cls.declared = {**cls.declared, **own}

    def __init__(self, **values: Value) -> None:
        for name, value in values.items():
            as_term(value, self.field(name).type)
        object.__setattr__(self, "_given", values)

    @classmethod
    def added(cls) -> Mapping[str, Field]:
        """The fields that the model's variants add."""
        return current().context.fields.get(cls, {})

    @classmethod
    def fields(cls) -> list[str]:
        return [*cls.declared, *cls.added()]

    @classmethod
    def field(cls, name: str) -> Field:
        if found := cls.declared.get(name) or cls.added().get(name):
            return found
        raise ModelError(
            f"{cls.__name__} has no field {name}, only {', '.join(cls.fields()) or 'none'}. If a "
            "variant adds it, give that with --bug"
        )

    def __getattr__(self, name: str) -> Expr:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._given:
            return Expr(as_term(self._given[name]))
        return Expr(terms.const(self.field(name).type, 0))

    def __setattr__(self, name: str, _: object) -> None:
        raise ModelError(f"a record is a copy, and cannot change. Store ._replace({name}=...)")

    def __eq__(self, other: Self) -> Expr:  # type: ignore[override]
        return holds(lambda: all(getattr(self, f) == getattr(other, f) for f in self.fields()))

    def __bool__(self) -> bool:
        raise ModelError(f"a record is neither true nor false: test one of {self.fields()}")

    def _replace(self, **values: Value) -> Self:
        """A copy with these fields changed, as of a named tuple."""
        return type(self)(**{**self._given, **values})

    def only_if(self, condition: Value) -> Self:
        """This record, or else an empty one."""
        empty = type(self)()
        return type(self)(
            **{name: ite(condition, own, getattr(empty, name)) for name, own in self._given.items()}
        )


R = TypeVar("R", bound=Record)


class Records(Generic[R]):
    """A record for each combination of members: `stored[s, c]`.

    Each field is also a variable of its own: `stored.state[s, c]`. `survives_restart` is true,
    false, or the names of the fields that do.
    """

    def __init__(
        self,
        name: str,
        record: type[R],
        *per: Sort,
        owner: str,
        survives_restart: bool | Collection[str] = False,
    ) -> None:
        self._name, self._record, self._per = name, record, per
        self._owner, self._survives = owner, survives_restart
        self._variables: dict[Field, Variable] = {}
        for field in record.declared:
            getattr(self, field)

    def __getattr__(self, name: str) -> Variable:
        if name.startswith("_"):
            raise AttributeError(name)
        field = self._record.field(name)
        if field not in self._variables:
            survives = self._survives
            variable = self._variables[field] = Variable(
                f"{self._name}.{name}",
                field.type,
                *self._per,
                owner=self._owner,
                survives_restart=survives if isinstance(survives, bool) else name in survives,
            )
            object.__setattr__(variable, "origin", field.origin)
        return self._variables[field]

    def __getitem__(self, index: Key) -> R:
        return self._record(**{f: getattr(self, f)[index] for f in self._record.fields()})

    def __setitem__(self, index: Key, record: R) -> None:
        if not isinstance(record, self._record):
            raise ModelError(f"{self._name} keeps a {self._record.__name__}, not {record!r}")
        for field in self._record.fields():
            getattr(self, field)[index] = getattr(record, field)

    def reset(self, *index: Value) -> None:
        self[index] = self._record()

    def declared_variables(self) -> list[Variable]:
        return [getattr(self, name) for name in self._record.declared]

    def __repr__(self) -> str:
        return self._name
