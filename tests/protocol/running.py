from functools import cache

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.pools import PoolOptions

RACE = (
    "no-preempting-secret-on-unclaimed",
    "preemption-stays-in-group",
    "running-job-preempted-only-as-approved",
)


@cache
def results(*properties, **pool):
    """By property, without Z3's confirmation."""
    options = CheckOptions(properties, workers=1, cross_check=False)
    return {result.property: result for result in check(PoolOptions(**pool), options).results}


def with_verdict(verdict, found):
    return {name for name, result in found.items() if result.verdict == verdict}


def log_of(result):
    return [line for step in result.trace.steps for line in step.log]
