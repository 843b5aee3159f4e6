"""Stored traces: a pool, and the steps that lead it to a violation. They are data, never code.

Every later release must read version 1, so a new field of a pool needs a default.
"""

import json
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Literal

from pydantic import Field, StrictBool, StrictInt, ValidationError, field_validator

from protocol_model.analyses.results import Trace
from protocol_model.errors import BadInput
from protocol_model.inputs.documents import Record, demand, first_fault, read_text
from protocol_model.protocol.pool import Pool
from protocol_model.traces.queue import StoredQueue

FORMAT = "check-protocol trace"
VERSION = 1
MAX_STEPS = 10_000
MAX_MEMBERS = 64
MAX_NUMBER = 4096


class StoredStep(Record):
    action: str
    arguments: dict[str, str] = Field(default_factory=dict)
    choices: tuple[tuple[str, StrictBool], ...] = ()


class _Stored(Record):
    property: str
    bugs: tuple[str, ...] = ()
    steps: tuple[StoredStep, ...]
    loop: StrictInt | None = None

    @field_validator("steps")
    @classmethod
    def _not_too_many(cls, steps: Sequence[StoredStep]) -> Sequence[StoredStep]:
        demand(len(steps) <= MAX_STEPS, f"a trace may have at most {MAX_STEPS:,} steps")
        return steps


class ProtocolTrace(_Stored):
    """From `check` or `prove`."""

    model: Literal["protocol"] = "protocol"
    pool: Pool

    @field_validator("pool")
    @classmethod
    def _is_sound(cls, pool: Pool) -> Pool:
        slots, jobs = pool.slot_classes, pool.job_classes
        sizes = [pool.schedds, pool.collectors, pool.in_flight]
        sizes += map(len, (slots, jobs, pool.slots, pool.jobs))
        demand(all(1 <= n <= MAX_MEMBERS for n in sizes), f"each bound is from 1 to {MAX_MEMBERS}")
        demand(set(pool.slots) <= {each.name for each in slots}, "a slot has no class")
        shared_out = min(pool.startds, default=1) > 0 and sum(pool.startds) in (0, len(pool.slots))
        demand(shared_out, "the startds do not share out the slots")
        demand(set(pool.jobs) <= {each.name for each in jobs}, "a job has no class")
        treated = all(job.name in slot.treats for slot in slots for job in jobs)
        demand(treated, "a class of slot does not say how it treats a class of job")
        numbers = [each.cpus for each in slots] + [each.cpus for each in jobs]
        numbers += [each.rank for slot in slots for each in slot.treats.values()]
        demand(all(0 <= n <= MAX_NUMBER for n in numbers), f"cpus and ranks are 0 to {MAX_NUMBER}")
        return pool


class AllocationTrace(_Stored):
    """From `outcomes`."""

    model: Literal["allocation"] = "allocation"
    pool: StoredQueue


StoredTrace = ProtocolTrace | AllocationTrace


def steps_of(trace: Trace) -> tuple[StoredStep, ...]:
    return tuple(
        StoredStep(action=step.action, arguments=dict(step.arguments), choices=step.choices)
        for step in trace.steps
    )


def read_trace(path: Path) -> StoredTrace:
    try:
        fields = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BadInput(f"not JSON: {error.msg}", path, error.lineno) from None
    except (RecursionError, ValueError):
        raise BadInput("not a trace: a value is too large or nested too deeply", path) from None
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise BadInput("not a trace; `--out DIR` saves those as DIR/<property>.trace.json", path)
    if (version := fields.pop("version", None)) != VERSION:
        raise BadInput(f"this release reads traces of version {VERSION}, not {version!r}", path)
    kind = AllocationTrace if fields.get("model") == "allocation" else ProtocolTrace
    try:
        return kind.model_validate(fields)
    except ValidationError as invalid:
        keys, cause = first_fault(invalid)
        raise BadInput(f"{'.'.join(map(str, keys))}: {cause}", path) from None


def as_text(stored: StoredTrace) -> str:
    """JSON with a line for each step and each part of the pool, so that it diffs well."""
    head = {"format": FORMAT, "version": VERSION}
    head |= stored.model_dump(include={"model", "property", "bugs", "loop"})
    pool = [_pair(*each) for each in stored.model_dump(include={"pool"})["pool"].items()]
    steps = [_json(step.model_dump(exclude_defaults=True)) for step in stored.steps]
    lines = [
        *(_pair(*each) for each in head.items()),
        f'"pool": {{{_block(pool, "  ")}}}',
        f'"steps": [{_block(steps, "  ")}]',
    ]
    return f"{{{_block(lines, '')}}}\n"


def _block(lines: Sequence[str], indent: str) -> str:
    return ",".join(f"\n{indent}  {line}" for line in lines) + f"\n{indent}"


def _pair(key: str, value: object) -> str:
    return f"{_json(key)}: {_json(value)}"


def _json(value: object) -> str:
    return json.dumps(value, default=lambda v: v.value if isinstance(v, Enum) else sorted(v))
