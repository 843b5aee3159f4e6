"""Tells what `explain` found, as JSON."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

import orjson

from protocol_model.analyses.explain.results import Explanation, Misfit, Run, Story
from protocol_model.inputs.logs.lines import Line, as_text, stamp_of
from protocol_model.report.explain import problem, warnings

T = TypeVar("T")
_PIECE = 100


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
        "summary": {"by_cause": by_cause, "by_slot": by_slot},
        "knobs": {
            cause: {knob.name: knob.value for knob in explanation.knobs[cause]}
            for cause in by_cause
        },
    }
    knobs = {cause: of[0].name if of else None for cause, of in explanation.knobs.items()}
    yield json.dumps(head)[:-1]
    yield from _list(
        "findings", explanation.findings, lambda f: vars(f) | {"lines": _lines(f.lines)}
    )
    yield from _list("evictions", explanation.evictions, lambda run: _entry(run, knobs))
    yield from _list("jobs", explanation.jobs, _story)
    yield "}\n"


def _list(name: str, items: Sequence[T], fields: Callable[[T], object]) -> Iterator[str]:
    yield f',\n"{name}": ['
    for place in range(0, len(items), _PIECE):
        piece = list(map(fields, items[place : place + _PIECE]))
        encoded = orjson.dumps(piece)  # Five times as fast, but it escapes less.
        yield ",\n" if place else "\n"
        yield (encoded.decode() if encoded.isascii() else json.dumps(piece))[1:-1]
    yield "]"


def _lines(lines: Sequence[Line]) -> list[dict[str, Any]]:
    return [{"file": file, "line": number, "text": as_text(raw)} for file, number, raw in lines]


def _misfit(misfit: Misfit) -> dict[str, Any]:
    return {
        **_lines([misfit.line])[0],
        "time": stamp_of(misfit.line.raw),
        "slot": misfit.slot,
        "problem": problem(misfit),
        "allowed": misfit.allowed,
        "left_out": misfit.left_out,
    }


def _entry(run: Run, knobs: dict[str, str | None]) -> dict[str, Any]:
    assert run.why
    gainer, cause = run.gainer, run.why.cause
    return {
        "time": run.time,
        "machine": run.machine or run.startd,
        "slot": run.slot,
        "cause": cause,
        "evicted": run.evicted,
        "job": run.job,
        "user": run.user,
        "ran": run.ran,
        "retired_at": run.retired_at,
        "evicted_at": run.evicted_at,
        "outcome": run.outcome,
        "fate": run.fate,
        "code": run.code,
        "reason": run.reason,
        "logged_cause": run.logged_cause or cause,
        "gainer": gainer and {"job": gainer.job, "user": gainer.user},
        "knob": knobs[cause],
        "notes": run.notes,
        "lines": _lines(run.lines),
    }


def _story(story: Story) -> dict[str, Any]:
    return {
        "job": story.job,
        "user": story.user,
        "time_lost": story.time_lost,
        "status": story.status,
        "reason": story.reason,
        "runs": [
            {
                "machine": run.machine or run.startd,
                "slot": run.slot,
                "started_at": run.started_at,
                "ran": run.ran,
                "cause": run.why and run.why.cause,
                "outcome": run.outcome,
                "fate": run.fate,
            }
            for run in story.runs
        ],
    }
