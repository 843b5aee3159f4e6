"""Gate files: entries, each a matrix of runs with the verdicts expected of them, in TOML."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, ValidationError

from protocol_model.analyses.gate.options import REPEATABLE, Options, Several, as_list
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput
from protocol_model.inputs.documents import Record, first_fault, read_text
from protocol_model.inputs.scenario import builtin_scenarios
from protocol_model.inputs.toml import parse_toml

MAX_CASES = 10_000
HEADER = re.compile(r"^(?=[ \t]*\[\[[ \t]*check[ \t]*\]\])", re.M)

Expected = str | Mapping[str, "Expected"]
"""One verdict for all below, or a table by the labels of the next axis. Properties come last."""


class _Top(Record):
    version: Literal[1] = 1
    counterexamples: Path = Path("counterexamples")
    documents: Several[Path] = ()
    check: list[dict[str, Any]] = Field(default_factory=list)


class Heading(Record):
    """What an entry says beside its options."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$", max_length=100)]
    description: str = ""
    fixed_in: str = Field("", alias="fixed-in")
    confirmed_by: str = Field("", alias="confirmed-by")
    played: str = ""
    """What `reproduce` made of its trace."""
    keep_traces: StrictBool = Field(True, alias="keep-traces")
    matrix: dict[str, Any] = Field(default_factory=dict)
    expect: Any = Verdict.HOLDS.value


_HEADING_KEYS = {field.alias or name for name, field in Heading.model_fields.items()}


@dataclass(frozen=True)
class Case:
    """One cell of an entry's matrix."""

    entry: str
    labels: tuple[str, ...]
    options: Options
    expected: Expected

    @property
    def title(self) -> str:
        return f"{self.entry} ({', '.join(self.labels)})" if self.labels else self.entry

    def expects(self, name: str) -> Verdict:
        return Verdict(str(_below(self.expected, [name])))


@dataclass(frozen=True)
class Entry:
    heading: Heading
    cases: tuple[Case, ...]
    line: int | None
    strays: tuple[str, ...]
    """Keys of `expect` that are no label of the matrix."""


@dataclass(frozen=True)
class Gate:
    path: Path
    text: str
    entries: Mapping[str, Entry]
    counterexamples: Path
    documents: tuple[Path, ...]


def read_gate(path: Path) -> Gate:
    text = read_text(path)
    try:
        top = _Top.model_validate(parse_toml(text, path))
    except (RecursionError, ValidationError) as error:
        raise _fault(error, path, text, 1) from None
    if not top.check:
        raise BadInput("there is no [[check]], so the gate would pass whatever happened", path)
    entries: dict[str, Entry] = {}
    built_in = builtin_scenarios()
    for table, (line, part) in zip(top.check, _parts(text), strict=False):
        try:
            entry = _entry(table, line, path.absolute().parent, built_in)
            if entry.heading.name.lower() in map(str.lower, entries):
                raise ValueError(f"name: two entries are named {entry.heading.name}")
        except (RecursionError, ValueError) as error:
            raise _fault(error, path, part, line) from None
        entries[entry.heading.name] = entry
    documents = tuple(path.parent / each for each in top.documents)
    return Gate(path, text, entries, path.parent / top.counterexamples, documents)


def _parts(text: str) -> Iterator[tuple[int | None, str]]:
    """Each entry's first line and text. Entries that are written inline have neither."""
    before, *parts = HEADER.split(text)
    line = before.count("\n") + 1
    for part in parts:
        yield line, part
        line += part.count("\n")
    while True:
        yield None, ""


def _fault(error: Exception, path: Path, text: str, line: int | None) -> BadInput:
    cause = "values are nested too deeply" if isinstance(error, RecursionError) else str(error)
    if isinstance(error, ValidationError):
        keys, cause = first_fault(error)
        cause = f"{keys[0]}: {cause}" if keys else cause
    found = re.search(rf"(?<![\w-]){re.escape(cause.partition(':')[0])}\s*[=.\]]", text)
    return BadInput(cause, path, line and line + text.count("\n", 0, found.start() if found else 0))


def _entry(
    table: Mapping[str, Any], line: int | None, folder: Path, built_in: Mapping[str, object]
) -> Entry:
    heading = Heading.model_validate({k: v for k, v in table.items() if k in _HEADING_KEYS})
    common = {key: value for key, value in table.items() if key not in _HEADING_KEYS}
    axes = [_axis(name, values) for name, values in heading.matrix.items()]
    if prod(map(len, axes)) > MAX_CASES:
        raise ValueError(f"matrix: it may have at most {MAX_CASES:,} cells")
    strays = tuple(_check_expected(heading.expect, axes))
    cases = []
    for labels in product(*axes):
        given = _merged([common, *(axis[label] for axis, label in zip(axes, labels, strict=True))])
        options = Options.model_validate(given).seen_from(folder, built_in)
        cases.append(Case(heading.name, labels, options, _below(heading.expect, labels)))
    return Entry(heading, tuple(cases), line, strays)


def _axis(name: str, values: object) -> dict[str, dict[str, Any]]:
    """By label, the options that it sets: a table of them, or a value for the axis's own."""
    if isinstance(values, list) and not any(isinstance(each, list | dict) for each in values):
        values = {str(v).lower() if isinstance(v, bool) else str(v): v for v in values}
    if not values or not isinstance(values, dict):
        raise ValueError(f"{name}: an axis is a list of values, or a table of them by label")
    return {label: v if isinstance(v, dict) else {name: v} for label, v in values.items()}


def _merged(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """As on a command line: repeatable options add up, and of the others the last wins."""
    merged: dict[str, Any] = {}
    for key, value in (pair for layer in layers for pair in layer.items()):
        merged[key] = [*merged.get(key, []), *as_list(value)] if key in REPEATABLE else value
    return merged


def _check_expected(
    expected: object, axes: Sequence[Mapping[str, object]], *, is_last: bool = False
) -> Iterator[str]:
    """Yields the keys that are no label of their axis."""
    if isinstance(expected, dict) and not is_last:
        for key, below in expected.items():
            if axes and key not in axes[0]:
                yield key
            else:
                yield from _check_expected(below, axes[1:], is_last=not axes)
    elif expected not in list(Verdict):
        raise ValueError(f"expect: a verdict is one of {', '.join(Verdict)}, not {expected}")


def _below(expected: Expected, keys: Sequence[str]) -> Expected:
    """What is not listed is expected to hold."""
    for key in keys:
        if not isinstance(expected, str):
            expected = expected.get(key, Verdict.HOLDS.value)
    return expected
