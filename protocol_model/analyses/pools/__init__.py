"""Works out the pool to check from a scenario, configs and options."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any, TypeVar

from protocol_model.errors import BadInput
from protocol_model.history.release import chosen_release
from protocol_model.inputs.python_files import read_variants
from protocol_model.inputs.scenario import Scenario, load_scenario
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.pool import (
    DEFAULT_JOB_CLASSES,
    Feature,
    Fix,
    Pool,
    Updates,
    default_pool,
)
from protocol_model.site.options import SiteOptions
from protocol_model.spec import Variant

T = TypeVar("T")
MAX_BOUNDS = {"startds": 4, "slots": 16, "jobs": 32, "schedds": 32, "collectors": 8, "in_flight": 6}


@dataclass(frozen=True)
class PoolOptions(SiteOptions):
    """The options of the same names. None leaves it to the scenario, the config or the default."""

    fix: Fix | None = None
    startds: int | None = None
    slots: int | None = None
    jobs: int | None = None
    schedds: int | None = None
    collectors: int | None = None
    tree: bool | None = None
    updates: Updates | None = None
    in_flight: int | None = None
    features: Sequence[Feature] = ()
    bugs: Sequence[str | Path | Variant] = ()
    """Names of past bugs, paths of files with variants, or variants."""


@dataclass(frozen=True)
class Setup:
    pool: Pool
    variants: tuple[Variant, ...] = ()
    variant_files: tuple[Path, ...] = ()
    properties: tuple[str, ...] = ()
    """Those that the scenario is about; if none, all."""
    remarks: tuple[str, ...] = ()
    unmodelled: tuple[str, ...] = ()
    """Knobs that keep any verdict from being "holds"."""
    withholding: tuple[str, ...] = ()
    """Knobs that do so for all but safety."""


def set_up(options: PoolOptions) -> Setup:
    variants, files = load_variants(options.bugs)
    scenario = load_scenario(options.scenario) if options.scenario else None
    if scenario or options.configs or options.settings:
        setup = _from_config(options, scenario)
    else:
        _check_bounds(options)
        pool = default_pool(chosen_release(options.release))
        pool = replace(pool, slots=pool.slots * (options.slots or 1))
        if options.tree:
            pool = replace(pool, tree=True, updates=Updates.REORDERED)
        setup = Setup(_overridden(pool, options))
    pool = setup.pool
    if pool.in_flight == 1 and pool.updates is Updates.REORDERED and pool.collectors == 1:
        raise BadInput("updates can be reordered only with --in-flight 2 or more")
    return replace(setup, variants=variants, variant_files=files)


def load_variants(
    bugs: Sequence[str | Path | Variant],
) -> tuple[tuple[Variant, ...], tuple[Path, ...]]:
    """The variants that `--bug` names, and the user's files among them."""
    variants: list[Variant] = []
    files = []
    for name in dict.fromkeys(bugs):
        if isinstance(name, Variant):
            variants.append(name)
        elif isinstance(name, str) and name in BUGS:
            variants.append(BUGS[name])
        elif str(name).endswith(".py"):
            files.append(Path(name))
            variants += read_variants(Path(name))
        else:
            raise BadInput(
                f"unknown bug {name}. Give a .py file, or a name from `check-protocol list` with "
                "the scenario that it needs"
            )
    return tuple(dict.fromkeys(variants)), tuple(files)


def _check_bounds(options: PoolOptions) -> None:
    for name, most in MAX_BOUNDS.items():
        bound = getattr(options, name)
        if bound is not None and not 1 <= bound <= most:
            raise BadInput(f"--{name.replace('_', '-')} must be from 1 to {most}, not {bound}")


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)


def _overridden(pool: Pool, options: PoolOptions) -> Pool:
    jobs = tuple(islice(cycle(pool.jobs), options.jobs or len(pool.jobs)))
    classes = tuple(each for each in pool.job_classes if each.name in jobs)
    machines = list(islice(cycle(pool.machines), max(options.startds or 1, len(pool.machines))))
    return replace(
        pool.with_machines(machines),
        jobs=jobs,
        job_classes=classes,
        schedds=options.schedds or min(pool.schedds, len({job.submitter for job in classes})),
        fix=options.fix or pool.fix,
        collectors=options.collectors or pool.collectors,
        updates=options.updates or pool.updates,
        in_flight=options.in_flight or pool.in_flight,
        features=pool.features | frozenset(options.features),
    )


def _has_too_many_links(pool: Pool) -> bool:
    """Each link with a delayed update multiplies the states. Reordering is given up only where a
    second collector brings old ads back anyway."""
    needs_delay = pool.updates is Updates.REORDERED and pool.collectors == 1
    return len(pool.slots) * pool.collectors > 2 and not needs_delay


def _from_config(options: PoolOptions, scenario: Scenario | None) -> Setup:
    # These load HTCondor's library, which the default pool does without.
    from protocol_model.analyses.pools import from_site as pool_config
    from protocol_model.analyses.pools.table import JobSpec, PoolTable, read_pool_table
    from protocol_model.inputs.config import read_config

    scenario = scenario or Scenario("", Path())
    table = read_pool_table(scenario)
    shared = {each.name for each in fields(options)} & PoolTable.model_fields.keys() - {"features"}
    merged: dict[str, Any] = {n: _first(getattr(options, n), getattr(table, n)) for n in shared}
    options = replace(options, features=[*table.features, *options.features], **merged)
    paths = [*scenario.configs, *options.configs]
    specs = table.job or [
        JobSpec(submitter=each.submitter, is_known=not paths) for each in DEFAULT_JOB_CLASSES
    ]
    _check_bounds(replace(options, jobs=_first(options.jobs, sum(job.count for job in specs))))
    release = chosen_release(options.release, scenario.release)
    defaults = () if paths else pool_config.DEFAULT_POOL_SETTINGS
    config = read_config(paths, [*defaults, *scenario.settings, *options.settings], release)
    base = replace(
        default_pool(release),
        job_classes=tuple(job.job_class for job in specs),
        jobs=tuple(job.label for job in specs for _ in range(job.count)),
        endless_jobs=table.endless_jobs,
    )
    pool = pool_config.pool_from(config, base, specs, options.slots or 1, table.cpus, options.tree)
    pool = _overridden(pool, options)
    remarks = list(pool_config.remarks(config, pool))
    if paths and options.in_flight is None and _has_too_many_links(pool):
        pool = replace(pool, in_flight=1)
        remarks.append("With so many links, the bound used is 1 update on each (--in-flight).")
    if not specs[0].is_known:
        remarks.append("The submitters stand for any two users of one group and one of another.")
    doubts = pool_config.unmodelled_knobs(config), pool_config.withholding_knobs(config)
    return Setup(pool, (), (), table.properties, tuple(remarks), *doubts)
