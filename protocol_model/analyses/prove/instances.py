"""Looks for a concrete pool, and a trace in it, for each property that could not be proved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from protocol_model.analyses.check import Checked, CheckOptions, check
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.pools import MAX_BOUNDS, PoolOptions, set_up_in_time
from protocol_model.analyses.results import Verdict
from protocol_model.engines.search import Limits
from protocol_model.spec import Safety
from protocol_model.wording import counted

_MOST_SLOTS = 4
_MOST_STATES = 1_000_000
"""For each pool. Random runs look for what a breadth-first search of so many misses."""

Progress = Callable[[str], None]


def check_given_pool(
    pool: PoolOptions,
    props: Sequence[Safety],
    files: Sequence[Path],
    limits: Limits,
    tell: Progress,
) -> dict[str, Checked]:
    """The check of the pool, by the name of each property that it violates."""
    if not props or limits.late:
        return {}
    setup = set_up_in_time(pool, limits)
    slots, jobs = (
        counted(len(setup.pool.slots), "slot"),
        counted(len(setup.pool.jobs), "job"),
    )
    tell(f"Looking for a trace with {slots} and {jobs}")
    found: dict[str, Checked] = {}
    for engine in (Engine.COMPILED, Engine.RANDOM):
        timeout = limits.deadline and limits.left
        options = CheckOptions(
            props, files, engine, max_states=_MOST_STATES, timeout=timeout, steady_too=False
        )
        checked = check(setup, options)
        verdicts = {each.property: each.verdict for each in checked.results}
        found |= {name: checked for name, each in verdicts.items() if each is Verdict.VIOLATED}
        if not (props := [each for each in props if verdicts[each.name] is Verdict.UNKNOWN]):
            break
    return found


def check_growing_pools(
    pool: PoolOptions,
    props: Sequence[Safety],
    files: Sequence[Path],
    limits: Limits,
    tell: Progress,
) -> dict[str, Checked]:
    """For each property, the first of some ever larger pools that violates it."""
    found: dict[str, Checked] = {}
    for larger in _growing(pool, limits):
        if not (left := [prop for prop in props if prop.name not in found]):
            break
        found |= check_given_pool(larger, left, files, limits, tell)
    return found


def _growing(pool: PoolOptions, limits: Limits) -> Iterator[PoolOptions]:
    yield pool
    plain = replace(pool, slots=None, jobs=None, schedds=None)
    given = set_up_in_time(pool, limits).pool
    for slots in range(1, _MOST_SLOTS + 1):
        if set_up_in_time(replace(plain, slots=slots), limits).pool != given:
            yield replace(plain, slots=slots)
    # Two jobs of each class: at one schedd, and each at its own.
    jobs = min(2 * len(set_up_in_time(plain, limits).pool.jobs), MAX_BOUNDS["jobs"])
    yield replace(plain, jobs=jobs, schedds=1)
    yield replace(plain, jobs=jobs, schedds=jobs, slots=2)
