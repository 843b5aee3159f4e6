"""Tells what `explain` found, as JSON."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from msgspec import Struct, to_builtins
from msgspec.json import encode
from msgspec.structs import asdict

from protocol_model.analyses.explain.results import Explanation, Misfit, Party, Run, Story
from protocol_model.inputs.logs.lines import Line, as_text, stamp_of
from protocol_model.report.explain import problem, warnings

T = TypeVar("T")
_PIECE = 100


# A long log has millions of the objects below. As structs they take half the time of dicts.
class _Line(Struct, gc=False):
    file: str
    line: int
    text: str


class _Entry(Struct, gc=False):
    time: str
    machine: str | None
    slot: str | None
    cause: str
    evicted: bool
    job: str | None
    user: str | None
    ran: float | None
    retired_at: str | None
    evicted_at: str | None
    outcome: str
    fate: str | None
    code: int | None
    reason: str | None
    logged_cause: str
    gainer: Party | None
    knob: str | None
    notes: tuple[str, ...]
    lines: list[_Line]


class _Run(Struct, gc=False):
    machine: str | None
    slot: str | None
    started_at: str | None
    ran: float | None
    cause: str | None
    outcome: str
    fate: str | None


class _Story(Struct, gc=False):
    job: str
    user: str | None
    time_lost: float
    status: str | None
    reason: str | None
    runs: list[_Run]


def as_json(explanation: Explanation) -> Iterator[str]:
    """One object, in pieces, so that a long list of evictions is never in memory twice."""
    by_cause = Counter(map(attrgetter("why.cause"), explanation.evictions))
    by_slot = Counter(filter(None, map(attrgetter("slot"), explanation.evictions)))
    head = {
        "conforms": explanation.conforms,
        "releases": explanation.releases,
        "files": explanation.files,
        "lines": explanation.line_count,
        "unexplained": [_misfit(each) for each in explanation.unexplained],
        "unexplained_count": explanation.unexplained_count,
        "unread_lines": explanation.unread_lines,
        "unread": _lines(explanation.unread),
        "unread_may_hide": explanation.unread_may_hide,
        "warnings": list(warnings(explanation)),
        "summary": {"by_cause": dict(by_cause), "by_slot": dict(by_slot)},
        "knobs": {
            cause: {knob.name: knob.value for knob in explanation.knobs[cause]}
            for cause in by_cause
        },
    }
    knobs = {cause: of[0].name if of else None for cause, of in explanation.knobs.items()}
    yield json.dumps(to_builtins(head))[:-1]
    yield from _list(
        "findings", explanation.findings, lambda f: asdict(f) | {"lines": _lines(f.lines)}
    )
    yield from _list("evictions", explanation.evictions, partial(_entry, knobs))
    yield from _list("jobs", explanation.jobs, _story)
    yield "}\n"


def _list(name: str, items: Sequence[T], fields: Callable[[T], object]) -> Iterator[str]:
    yield f',\n"{name}": ['
    for place in range(0, len(items), _PIECE):
        piece = list(map(fields, items[place : place + _PIECE]))
        encoded = encode(piece)  # Five times as fast, but it escapes less.
        yield ",\n" if place else "\n"
        yield (encoded.decode() if encoded.isascii() else json.dumps(to_builtins(piece)))[1:-1]
    yield "]"


def _lines(lines: Sequence[Line]) -> list[_Line]:
    return [_Line(line.file, line.number, as_text(line.raw)) for line in lines]


def _misfit(misfit: Misfit) -> dict[str, Any]:
    return {
        **asdict(_lines([misfit.line])[0]),
        "time": stamp_of(misfit.line.raw),
        "slot": misfit.slot,
        "problem": problem(misfit),
        "allowed": misfit.allowed,
        "left_out": misfit.left_out,
    }


def _entry(knobs: dict[str, str | None], run: Run) -> _Entry:
    assert run.why
    machine, cause = run.machine or run.startd, run.why.cause
    return _Entry(
        run.time, machine, run.slot, cause, run.evicted, run.job, run.user, run.ran,
        run.retired_at, run.evicted_at, run.outcome, run.fate, run.code, run.reason,
        run.logged_cause or cause, run.gainer, knobs[cause], run.notes, _lines(run.lines),
    )  # fmt: skip


def _run(run: Run) -> _Run:
    machine, cause = run.machine or run.startd, run.why and run.why.cause
    return _Run(machine, run.slot, run.started_at, run.ran, cause, run.outcome, run.fate)


def _story(story: Story) -> _Story:
    runs = [_run(run) for run in story.runs]
    return _Story(story.job, story.user, story.time_lost, story.status, story.reason, runs)
