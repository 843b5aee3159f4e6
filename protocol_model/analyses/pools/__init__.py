"""Works out the pool to check from a scenario, configs and options."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from protocol_model.analyses.pools.switches import with_defaults
from protocol_model.engines.search import Limits
from protocol_model.errors import BadInput
from protocol_model.history.release import chosen_release
from protocol_model.inputs.python_files import read_variants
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
from protocol_model.spec import Variant, deadline
from protocol_model.spec.bug import with_bugs_of

if TYPE_CHECKING:
    from protocol_model.analyses.pools.table import JobSpec
    from protocol_model.site.description import Site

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
    warnings: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """Sentences on what keeps any verdict from being "holds"."""
    progress_gaps: tuple[str, ...] = ()
    """Those on what does so for all but safety."""
    site: "Site | None" = field(default=None, compare=False, repr=False)
    jobs: "tuple[JobSpec, ...]" = ()
    """With `site`, what the pool was made from."""
    release_bugs: bool = True
    """Whether the release brings its past bugs."""
    is_read: bool = True
    """False if the time limit came first. The pool is then a stand-in that no verdict is about."""


def set_up_in_time(options: PoolOptions, limits: Limits, *, of_any_size: bool = False) -> Setup:
    """If it is too late, the result only names the properties that were asked for."""
    with suppress(deadline.OutOfTime), deadline.until(lambda: limits.late):
        return set_up(options, of_any_size=of_any_size)
    from protocol_model.analyses.pools.table import read_pool_table
    from protocol_model.inputs.scenario import load_scenario

    named = read_pool_table(load_scenario(options.scenario)).properties if options.scenario else ()
    return Setup(default_pool(), *load_variants(options.bugs), properties=named, is_read=False)


def set_up(options: PoolOptions, *, of_any_size: bool = False) -> Setup:
    """For a proof, only a config may decide what a policy reads of a machine's size."""
    variants, files = load_variants(options.bugs)
    if options.scenario or options.has_files or options.settings:
        setup = _from_site(options, of_any_size)
    else:
        _check_bounds(options)
        pool = default_pool(chosen_release(options.release))
        pool = replace(pool, slots=pool.slots * (options.slots or 1))
        if options.tree:
            pool = replace(pool, tree=True, updates=Updates.REORDERED)
        setup = Setup(_overridden(pool, options), warnings=(*filter(None, [pool.release.warning]),))
    pool = with_defaults(setup.pool)
    if pool.in_flight == 1 and pool.updates is Updates.REORDERED and pool.collectors == 1:
        raise BadInput("updates can be reordered only with --in-flight 2 or more")
    variants = with_bugs_of(pool.release, BUGS.values() if setup.release_bugs else (), variants)
    return replace(setup, pool=pool, variants=variants, variant_files=files)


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


def _is_too_large_for_delays(pool: Pool) -> bool:
    """Each link with a delayed update multiplies the states. Reordering is given up only where a
    second collector brings old ads back anyway."""
    needs_delay = pool.updates is Updates.REORDERED and pool.collectors == 1
    is_large = pool.concurrency_limits or pool.features & {Feature.CONDOR_HOLD, Feature.CONDOR_RM}
    return bool(is_large or len(pool.slots) * pool.collectors > 2) and not needs_delay


def _from_site(options: PoolOptions, of_any_size: bool) -> Setup:
    # These take a while to load, and the default pool does without them.
    from protocol_model.analyses.pools import from_site, groups, schedds, startds
    from protocol_model.analyses.pools.jobs import gaps_with_jobs
    from protocol_model.analyses.pools.table import JobSpec, PoolTable, read_pool_table
    from protocol_model.site.account import Question
    from protocol_model.site.reader import read_site

    site = read_site(options, without_files=from_site.DEFAULT_POOL_SETTINGS)
    table = read_pool_table(site.scenario) if site.scenario else PoolTable()
    shared = {each.name for each in fields(options)} & PoolTable.model_fields.keys() - {"features"}
    merged: dict[str, Any] = {n: _first(getattr(options, n), getattr(table, n)) for n in shared}
    options = replace(options, features=[*table.features, *options.features], **merged)
    specs = table.job or tuple(
        JobSpec(submitter=job.submitter, is_known=not site.has_files) for job in DEFAULT_JOB_CLASSES
    )
    _check_bounds(replace(options, jobs=_first(options.jobs, sum(job.count for job in specs))))
    slots, cpus = options.slots or 1, None if of_any_size else table.cpus
    settings = from_site.default_settings(site, specs, None if of_any_size else slots, cpus)
    if settings != from_site.DEFAULT_POOL_SETTINGS:
        site = read_site(options, site.scenario, settings)
    base = replace(
        default_pool(site.release),
        job_classes=tuple(groups.job_class(site, job) for job in specs),
        jobs=tuple(job.label for job in specs for _ in range(job.count)),
        endless_jobs=table.endless_jobs,
        features=frozenset(options.features),
    )
    pool = from_site.pool_from(site, base, specs, slots, cpus, options.tree)
    pool = _overridden(pool, options)
    pool, on_limits = schedds.with_schedds(site, pool, has_own_jobs=bool(table.job))
    warnings = [
        *from_site.smaller_than_site(site, pool),
        *on_limits,
        *from_site.warnings(site, pool),
    ]
    if site.has_files and options.in_flight is None and _is_too_large_for_delays(pool):
        pool = replace(pool, in_flight=1)
        warnings.append("In so large a pool, the bound used is 1 update on each (--in-flight).")
    if not specs[0].is_known:
        warnings.append("The submitters stand for any two users of one group and one of another.")
    of_safety, of_progress = (
        gaps_with_jobs(site, specs, each) for each in (Question.SAFETY, Question.PROGRESS)
    )
    of_safety += tuple(startds.left_out_of_safety(site))
    of_safety += tuple(schedds.undecided_limits(site, pool) if table.job else ())
    of_progress += tuple(startds.left_out_of_progress(site, pool))
    return Setup(
        pool,
        properties=table.properties,
        release_bugs=table.release_bugs,
        warnings=tuple(warnings),
        gaps=of_safety,
        progress_gaps=(
            *(gap for gap in of_progress if gap not in of_safety),
            *from_site.cut_may_refuse(site, pool),
        ),
        site=site,
        jobs=specs,
    )
