"""Spreads the methods, the properties and the seeds over a Dask cluster.

A worker builds the same system from the same options, and sends back evidence. Every trace in that
is replayed here.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from protocol_model.analyses.check import portfolio, steady
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.check.evidence import Evidence
from protocol_model.analyses.check.methods import Inquiry, by_smaller_pools
from protocol_model.analyses.check.model import definition_of, select_properties
from protocol_model.analyses.check.request import CheckOptions
from protocol_model.analyses.pools import PoolOptions, Setup, set_up
from protocol_model.analyses.results import Method
from protocol_model.analyses.workers import Task, on_cluster
from protocol_model.engines.search import Limits
from protocol_model.errors import BadInput
from protocol_model.protocol.pool import Pool
from protocol_model.spec import Variant, deadline
from protocol_model.spec.system import System

_SEEDS = 4
_SHARES = 4
"""The properties are proved in so many groups. Those of one group share their lemmas."""
_SECONDS_TO_ANSWER = 2
"""After the time limit, for what the workers have found by then."""


@dataclass(frozen=True)
class _Order:
    pool: PoolOptions
    expected: Pool
    """A config may include files that a worker lacks, or has in another form."""
    options: CheckOptions
    is_steady: bool
    ends: float | None = None
    """On the clock of `time.time`, which machines share."""

    def carry_out(self, work: Callable[[Inquiry], Evidence]) -> Evidence:
        limits = Limits(self.options.max_states).within(self.ends and self.ends - time.time())
        with suppress(deadline.OutOfTime), deadline.until(lambda: limits.late):
            deadline.stop_if_late()
            return work(self._inquiry(limits))
        return Evidence()

    def take(self, steps: Sequence[portfolio.Step], others: Sequence[int] = ()) -> Evidence:
        """The goals at the places in `others` are left to other tasks."""
        known = Evidence(never=dict.fromkeys(others, Method.INDUCTION))
        found = self.carry_out(partial(portfolio.in_turn, steps=steps, known=known))
        return replace(found, never={n: by for n, by in found.never.items() if n not in others})

    def _inquiry(self, limits: Limits) -> Inquiry:
        setup, files = set_up(self.pool), self.options.property_files
        if self.is_steady:
            setup = replace(setup, pool=steady.steady_pool(setup.pool) or setup.pool)
        if setup.pool != self.expected:
            raise BadInput("a worker reads another pool from the config and the files it includes")
        props = select_properties(setup, self.options.properties, files)
        system = System(definition_of(setup, props, files, is_derived=self.is_steady))
        return Inquiry(setup, system, self.options, limits)


def gather(pool: PoolOptions | Setup, is_steady: bool, inquiry: Inquiry) -> Evidence:
    """The tasks' findings are joined in the tasks' order, until every verdict is in."""
    options, system = inquiry.options, inquiry.system
    if (
        isinstance(pool, Setup)
        or any(isinstance(each, Variant) for each in pool.bugs)
        or not all(isinstance(each, str) for each in options.properties)
    ):
        raise BadInput("a scheduler needs the pool as options, and properties and bugs by name")
    names = [each.name for each in system.definition.properties]
    files = [path.absolute() for path in options.property_files]
    ends = inquiry.limits.deadline and time.time() + inquiry.limits.left
    sent = replace(options, properties=names, property_files=files, workers=1, scheduler=None)
    order = _Order(_seen_from_anywhere(pool), inquiry.setup.pool, sent, is_steady, ends)
    is_auto, alone = options.engine is Engine.AUTO, partial(order.carry_out, portfolio.gather)
    works = _works(order, len(system.queries)) if is_auto else [alone]
    tasks = [Task(work, [*_files_of(order.pool), *files]) for work in works]
    assert options.scheduler
    known = Evidence()
    patience = ends and inquiry.limits.left + _SECONDS_TO_ANSWER
    with on_cluster(options.scheduler, tasks, patience) as results:
        for number, found in enumerate(results, 1):
            inquiry.tell(f"{number} of {len(tasks)} tasks are done")
            known |= found
            if not known.open_goals(system):
                break
    if is_auto and known.open_goals(system) and not inquiry.limits.late:
        return portfolio.in_turn(inquiry, [portfolio.enumerate_on], known)
    return known


def _seen_from_anywhere(pool: PoolOptions) -> PoolOptions:
    def whole(paths: Sequence[Path]) -> list[Path]:
        return [path.absolute() for path in paths]

    def if_a_file(name: str | Path) -> str | Path:
        return Path(name).absolute() if Path(name).is_file() else name

    return replace(
        pool,
        scenario=pool.scenario and if_a_file(pool.scenario),
        configs=whole(pool.configs),
        ep=[whole(paths) for paths in pool.kinds_of_ep],
        cm=whole(pool.cm),
        ap=whole(pool.ap),
        bugs=[if_a_file(str(b)) if str(b).endswith(".py") else b for b in pool.bugs],
    )


def _files_of(pool: PoolOptions) -> list[Path]:
    named = [each for each in (pool.scenario, *pool.bugs) if isinstance(each, Path)]
    return [*named, *pool.configs, *pool.cm, *pool.ap, *chain.from_iterable(pool.kinds_of_ep)]


def _works(order: _Order, queries: int) -> Iterator[Callable[[], Evidence]]:
    yield partial(order.carry_out, portfolio.enumerate_first)
    yield partial(order.take, [by_smaller_pools])
    for share in range(min(_SHARES, queries)):
        others = [place for place in range(2 * queries) if place // 2 % _SHARES != share]
        yield partial(order.take, portfolio.PROVING, others)
    runs, to_a_depth = portfolio.SEARCHING_ON
    for seed in range(order.options.seed, order.options.seed + _SEEDS):
        yield partial(replace(order, options=replace(order.options, seed=seed)).take, [runs])
    yield partial(order.take, [to_a_depth])
