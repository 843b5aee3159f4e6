"""What the real expressions and clocks say to the questions that the model's rules ask."""

from dataclasses import replace
from typing import NamedTuple

import z3

from protocol_model.analyses.audit.context import JOB, NO_JOB, AdAt, AdContext, Reading, Test
from protocol_model.analyses.audit.solving import settled
from protocol_model.inputs.classad.logic import Number, either
from protocol_model.site import derived
from protocol_model.site.expression import Expression

RETIREMENT = Expression("the retirement time", derived.RETIREMENT_LIMIT)
VACATE_TIME = Expression("the vacate time", derived.PLEDGED_VACATE_TIME)
RANK = Expression("RANK", derived.RANK)
AMOUNTS = (RETIREMENT, VACATE_TIME, RANK)

# The derived tests take the timeline's own figures as attributes of these names.
_RUN_TIME, _LIMIT, _LEFT, _PLEDGED, _AGE = "_run_time", "_limit", "_left", "_pledged", "_age"
_RETIREMENT_LEFT = Expression("the retirement left", derived.retirement_left(_RUN_TIME, _LIMIT))
_WORKLIFE_IS_OVER = Expression("CLAIM_WORKLIFE", derived.worklife_is_over(_AGE))


class Amount(NamedTuple):
    value: Number
    readings: tuple[Reading, ...] = ()


def passes(context: AdContext, what: str | Expression, at: AdAt, target: str = JOB) -> Test:
    reading = context.read(what, at, target)
    return Test(settled(reading.value.is_true), (reading,))


def start_is_false(context: AdContext, at: AdAt) -> Test:
    start = context.read("START", at, NO_JOB)
    return Test(settled(start.value.is_false), (start,))


def _with(at: AdAt, figures: dict[str, Number]) -> AdAt:
    return replace(at, figures={**at.figures, **figures})


def worklife_is_over(context: AdContext, at: AdAt, age: Number) -> Test:
    return passes(context, _WORKLIFE_IS_OVER, _with(at, {_AGE: age}), NO_JOB)


def rank(context: AdContext, at: AdAt, target: str) -> Amount:
    reading = context.read(RANK, at, target)
    return Amount(either(reading.value.is_number, reading.value.as_real, z3.RealVal(0)), (reading,))


def seconds(context: AdContext, amount: Expression, at: AdAt) -> Amount:
    reading = context.read(amount, at)
    value = either(reading.value.is_number, reading.value.as_integer, z3.IntVal(0))
    return Amount(value, (reading,))


def retirement_left(context: AdContext, at: AdAt, run_time: Number) -> Amount:
    limit = seconds(context, RETIREMENT, at)
    if settled(limit.value > 0) is False:
        return limit._replace(value=z3.IntVal(0))
    left = seconds(context, _RETIREMENT_LEFT, _with(at, {_RUN_TIME: run_time, _LIMIT: limit.value}))
    return limit._replace(value=left.value)


def has_retirement_left(context: AdContext, at: AdAt, run_time: Number) -> Test:
    left = retirement_left(context, at, run_time)
    return Test(settled(left.value > 0), left.readings)


def outlasts_vacate_time(context: AdContext, at: AdAt, run_time: Number, pledged: Amount) -> Test:
    left = retirement_left(context, at, run_time)
    job_has = [key for key in context.job.ad if not context.job.lacks(key)]
    test = Expression("the vacate time", derived.outlasts_vacate_time(_LEFT, _PLEDGED, job_has))
    outlasts = passes(context, test, _with(at, {_LEFT: left.value, _PLEDGED: pledged.value}))
    return outlasts._replace(readings=(*left.readings, *outlasts.readings, *pledged.readings))
