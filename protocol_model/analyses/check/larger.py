"""A config's real pool is larger than any bound, and one slot hides faults."""

from dataclasses import replace

from protocol_model.analyses import scope
from protocol_model.analyses.check import portfolio
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.check.induction import by_induction
from protocol_model.analyses.check.judgement import Judgement
from protocol_model.analyses.check.methods import Inquiry, by_random_runs
from protocol_model.analyses.check.request import Checked
from protocol_model.analyses.pools import MAX_BOUNDS, PoolOptions, Setup, set_up
from protocol_model.analyses.results import Verdict
from protocol_model.protocol.pool import Pool
from protocol_model.spec import Property
from protocol_model.spec.system import System
from protocol_model.wording import counted

SLOTS = 3
INDUCTION_SECONDS = 10


def larger_pool(options: PoolOptions, setup: Setup) -> Setup | None:
    """Unless the user has chosen the size."""
    if not (site := setup.site) or not site.has_files or options.slots:
        return None
    chosen = site.scenario.pool if site.scenario else {}
    if "slots" in chosen:
        return None
    jobs = len(setup.pool.jobs)
    if not options.jobs and "job" not in chosen:
        jobs = min(2 * jobs, MAX_BOUNDS["jobs"])
    larger = set_up(replace(options, slots=SLOTS, jobs=jobs, in_flight=setup.pool.in_flight))
    return larger if len(larger.pool.slots) > len(setup.pool.slots) else None


def with_larger(first: Checked, setup: Setup, inquiry: Inquiry) -> Checked:
    """`inquiry` is about the larger pool. Only a violation changes a verdict."""
    system = inquiry.system
    found = portfolio.in_turn(inquiry, [by_random_runs])
    has_tried = not inquiry.limits.late
    if inquiry.options.cross_check and any(r.verdict is Verdict.HOLDS for r in first.results):
        found = portfolio.in_turn(inquiry.within(INDUCTION_SECONDS), [by_induction], found)
    results, setups = {each.property: each for each in first.results}, dict(first.setups)
    size = f"{counted(SLOTS, 'slot')} and {counted(len(setup.pool.jobs), 'job')}"
    for prop, result in Judgement(setup, system, found, Engine.RANDOM).results().items():
        own = results[prop.name]
        if result.verdict is Verdict.VIOLATED:
            results[prop.name], setups[prop.name] = result, setup
        elif (
            result.verdict is own.verdict is Verdict.HOLDS
            and prop.name not in setups
            and _is_proved_for_any_size(prop, system, setup.pool)
        ):
            sizes = scope.partitionable_sizes(setup.pool)
            proved = f"Induction proves it for any number of slots and jobs{sizes}."
            results[prop.name] = replace(own, scope=f"{own.scope} {proved}")
    warnings = (f"Random runs of a larger pool, with {size}, were tried too.",) * has_tried
    noted = replace(first.setup, warnings=(*first.setup.warnings, *warnings))
    return replace(first, setup=noted, results=tuple(results.values()), setups=setups)


def _is_proved_for_any_size(prop: Property, system: System, pool: Pool) -> bool:
    """No proof is sought against what this pool is too small for, and limits are cut to fit it."""
    goals = [query.violation for query in system.queries if query.property is prop]
    goals += [system.overflow] if system.definition.overflows else []
    return not pool.concurrency_limits and not any(goal.impossible for goal in goals)
