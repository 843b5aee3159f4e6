"""An instance fixes what a model leaves open: the members of its sorts, and its constants."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum
from itertools import product

from protocol_model.spec.types import Declaration, ModelError, Range, Sort, Type, encode

Index = tuple[int, ...]


class _Members(dict[Sort, Sequence[str]]):
    """A sort that has a size of its own joins the instance when a rule first uses it."""

    def __missing__(self, sort: Sort) -> Sequence[str]:
        if sort.size is None:
            raise ModelError(f"the sort {sort.name} needs a size: Sort(name, size=2)")
        self[sort] = [f"{sort.name.lower()}{number}" for number in range(1, sort.size + 1)]
        return self[sort]


@dataclass(frozen=True, eq=False)
class Instance:
    members: Mapping[Sort, Sequence[str]]
    """The names of each sort's members. No sort is empty."""
    tops: Mapping[Range, int] = field(default_factory=dict)
    tables: Mapping[Declaration, Callable[..., Enum | int | None]] = field(default_factory=dict)
    """Each table as a function of the members' numbers, which start at 1."""
    settings: Mapping[object, object] = field(default_factory=dict)
    of_any_size: Set[Declaration] = frozenset()
    """Tables of numbers whose entries may be any, so that the variables of their ranges have no
    top. Only a proof can take such an instance."""
    _entries: dict[Declaration, dict[Index, int]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "members", _Members(self.members))

    def is_unlimited(self, declared: Declaration) -> bool:
        if declared.constant:
            return declared in self.of_any_size
        return any(table.type is declared.type for table in self.of_any_size)

    def numbers(self, sort: Sort) -> range:
        return range(1, len(self.members[sort]) + 1)

    def indices(self, sorts: Iterable[Sort]) -> Iterator[Index]:
        return product(*map(self.numbers, sorts))

    def values(self, kind: Type) -> range:
        """All that a variable of this type can hold."""
        if isinstance(kind, Sort):
            return range(len(self.members[kind]) + 1)
        if isinstance(kind, Range):
            if (top := self.tops.get(kind, kind.top)) is None:
                raise ModelError(f"the range {kind.name} needs a top: Range(name, top=3)")
            return range(top + 1)
        if issubclass(kind, Enum):
            return range(len(kind))
        if kind is not bool:
            raise ModelError("an integer variable needs a Range as its type")
        return range(2)

    def entries(self, table: Declaration) -> Mapping[Index, int]:
        if table not in self._entries:
            if table not in self.tables:
                raise ModelError(f"the table {table.name} has no values")
            self._entries[table] = {
                index: encode(self.tables[table](*index)) for index in self.indices(table.per)
            }
        return self._entries[table]

    def label(self, kind: Type, value: int) -> bool | int | str:
        """A value as people know it."""
        if isinstance(kind, Sort):
            return self.members[kind][value - 1] if value else "none"
        if isinstance(kind, Range) or kind is int:
            return value
        return str(list(kind)[value].value) if issubclass(kind, Enum) else bool(value)

    def cell_name(self, variable: Declaration, index: Index) -> str:
        names = [str(self.label(*pair)) for pair in zip(variable.per, index, strict=True)]
        return f"{variable.name}[{', '.join(names)}]" if names else variable.name
