"""`audit`: can a job be evicted under a config, by what, and how soon?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from protocol_model.analyses.audit.comparison import differences
from protocol_model.analyses.audit.findings import findings
from protocol_model.analyses.audit.results import Audit
from protocol_model.analyses.audit.site import NEGOTIATOR, POLICIES, SHUTDOWNS, STARTD
from protocol_model.analyses.audit.study import Study
from protocol_model.analyses.pools import MAX_BOUNDS, PoolOptions, load_variants
from protocol_model.analyses.pools.table import read_pool_table
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import blaming
from protocol_model.inputs.scenario import load_scenario
from protocol_model.spec import Variant
from protocol_model.wording import counted

_REPORTED = {
    STARTD: (*POLICIES, "IS_OWNER", *SHUTDOWNS),
    NEGOTIATOR: (
        "PREEMPTION_REQUIREMENTS",
        "NEGOTIATOR_CONSIDER_PREEMPTION",
        "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION",
        "GROUP_NAMES",
    ),
}


def audit(
    pool: PoolOptions,
    submit: Path | None = None,
    against: Sequence[Path] = (),
    variants: Sequence[Variant] = (),
) -> Audit:
    """Audit `pool.configs`. The bounds on slots, jobs and schedds play no part.

    `against` takes the place of the configs and settings in a second audit, to compare with.
    `variants` change the model's rules, as `pool.bugs` do.
    """
    if pool.collectors is not None and not 1 <= pool.collectors <= MAX_BOUNDS["collectors"]:
        raise BadInput(f"--collectors must be from 1 to {MAX_BOUNDS['collectors']}")
    pool = _with_scenario(pool)
    bugs, files = load_variants(pool.bugs)
    variants = (*bugs, *variants)
    with blaming(list(files)):
        study = Study(pool, submit, variants)
        old = (
            Study(replace(pool, configs=against, settings=()), submit, variants)
            if against
            else None
        )
        return Audit(
            study.causes,
            study.by_slot,
            tuple(findings(study)),
            tuple(_scope(study)),
            {
                daemon: {knob: study.site.config.get(knob, daemon) for knob in knobs}
                for daemon, knobs in _REPORTED.items()
            },
            tuple(differences(study, old)) if old else None,
        )


def _with_scenario(options: PoolOptions) -> PoolOptions:
    if not options.scenario:
        return options
    scenario = load_scenario(options.scenario)
    table = read_pool_table(scenario)
    return replace(
        options,
        configs=[*scenario.configs, *options.configs],
        settings=[*scenario.settings, *options.settings],
        release=options.release or scenario.release,
        fix=options.fix or table.fix,
        collectors=options.collectors or table.collectors,
        tree=table.tree if options.tree is None else options.tree,
        updates=options.updates or table.updates,
    )


def _scope(study: Study) -> Iterator[str]:
    pool = study.pool
    bugs = "".join(f", bug {variant.name}" for variant in study.variants)
    relay = " behind a relay" if pool.tree else ""
    yield (
        f"HTCondor {pool.release}, fix {pool.fix}{bugs}; {counted(pool.collectors, 'collector')}"
        f"{relay}, {pool.updates} updates; {', '.join(study.by_slot)}; timelines of any length."
    )
    if study.submit:
        yield f"The jobs are those of {study.submit}, from any user."
    else:
        yield (
            "The job is any that sets no MaxJobRetirementTime, JobMaxVacateTime, KillSigTimeout "
            "or nice_user."
        )
    yield (
        "Attributes that are not given may have any value. A job's own keep theirs while it runs, "
        "but for its usage and Chirp attributes."
    )
    yield (
        "Not covered: what the schedd or the starter does to a job, as for SYSTEM_PERIODIC_HOLD "
        "or a memory limit."
    )
    if skipped := study.site.config.skipped:
        yield f"The config names files that are not here: {', '.join(skipped)}."
