"""Stored traces: a pool, and the steps that lead it to a violation. They are data, never code.

Every later release must read each earlier version: see `migrations`.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from enum import Enum
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from pydantic import Field, StrictBool, StrictInt, ValidationError, field_validator

from protocol_model.analyses.results import Step, Trace
from protocol_model.errors import BadInput
from protocol_model.inputs.documents import Record, demand, first_fault, read_text
from protocol_model.traces.migrations import VERSION, migrated
from protocol_model.traces.pool import StoredPool
from protocol_model.traces.queue import StoredQueue
from protocol_model.traces.settings import SiteSettings

FORMAT = "check-protocol trace"
MAX_STEPS = 10_000


class StoredChoice(Record):
    question: str
    answer: StrictBool
    knob: str | None = None
    """The policy expression that was asked, if one was."""
    about: tuple[str, ...] = ()
    """The slot, and for some questions a class of job and a submitter."""


class StoredStep(Record):
    action: str
    arguments: dict[str, str] = Field(default_factory=dict)
    choices: tuple[StoredChoice, ...] = ()


class _Stored(Record):
    property: str
    """Empty for a simulated run that violates none."""
    bugs: tuple[str, ...] = ()
    steps: tuple[StoredStep, ...]
    loop: StrictInt | None = None

    @field_validator("steps")
    @classmethod
    def _not_too_many(cls, steps: Sequence[StoredStep]) -> Sequence[StoredStep]:
        demand(len(steps) <= MAX_STEPS, f"a trace may have at most {MAX_STEPS:,} steps")
        return steps


class ProtocolTrace(_Stored):
    """From `check`, `prove` or `simulate`."""

    model: Literal["protocol"] = "protocol"
    pool: StoredPool
    site: SiteSettings | None = None
    """Version 1 has none."""


class AllocationTrace(_Stored):
    """From `outcomes`."""

    model: Literal["allocation"] = "allocation"
    pool: StoredQueue


StoredTrace = ProtocolTrace | AllocationTrace


def steps_of(trace: Trace) -> tuple[StoredStep, ...]:
    return tuple(
        StoredStep(
            action=step.action, arguments=dict(step.arguments), choices=tuple(_choices(step))
        )
        for step in trace.steps
    )


def _choices(step: Step) -> Iterator[StoredChoice]:
    for (question, answer), asked in zip_longest(step.choices, step.asked):
        yield StoredChoice(question=question, answer=answer, **(asdict(asked) if asked else {}))


def read_trace(path: Path) -> StoredTrace:
    try:
        fields = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BadInput(f"not JSON: {error.msg}", path, error.lineno) from None
    except (RecursionError, ValueError):
        raise BadInput("not a trace: a value is too large or nested too deeply", path) from None
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise BadInput("not a trace; `--out DIR` saves those as DIR/<property>.trace.json", path)
    if (version := fields.pop("version", None)) not in range(1, VERSION + 1):
        raise BadInput(f"this release reads traces up to version {VERSION}, not {version!r}", path)
    kind = AllocationTrace if fields.get("model") == "allocation" else ProtocolTrace
    try:
        return kind.model_validate(migrated(fields, version))
    except ValidationError as invalid:
        keys, cause = first_fault(invalid)
        raise BadInput(f"{'.'.join(map(str, keys))}: {cause}", path) from None


def as_text(stored: StoredTrace) -> str:
    """JSON with a line for each step and each part of the pool, so that it diffs well."""
    head = {"format": FORMAT, "version": VERSION}
    head |= stored.model_dump(include={"model", "property", "bugs", "loop"})
    parts = stored.model_dump(include={"pool", "site"})
    steps = [_json(step.model_dump(exclude_defaults=True)) for step in stored.steps]
    lines = [
        *(_pair(*each) for each in head.items()),
        *(
            f'"{name}": {{{_block([_pair(*each) for each in part.items()], "  ")}}}'
            for name, part in parts.items()
            if part
        ),
        f'"steps": [{_block(steps, "  ")}]',
    ]
    return f"{{{_block(lines, '')}}}\n"


def _block(lines: Sequence[str], indent: str) -> str:
    return ",".join(f"\n{indent}  {line}" for line in lines) + f"\n{indent}"


def _pair(key: str, value: object) -> str:
    return f"{_json(key)}: {_json(value)}"


def _json(value: object) -> str:
    return json.dumps(value, default=lambda v: v.value if isinstance(v, Enum) else sorted(v))
