"""A config's real pool is larger than any bound, and one slot hides faults."""

from dataclasses import replace

from protocol_model.analyses.check import portfolio
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.check.induction import by_induction
from protocol_model.analyses.check.judgement import Judgement
from protocol_model.analyses.check.methods import Inquiry, by_random_runs
from protocol_model.analyses.check.request import Checked
from protocol_model.analyses.pools import MAX_BOUNDS, PoolOptions, Setup, set_up
from protocol_model.analyses.results import Verdict
from protocol_model.wording import counted

SLOTS = 3
INDUCTION_SECONDS = 10


def larger_pool(options: PoolOptions, setup: Setup) -> Setup | None:
    """Unless the user has chosen the size."""
    if not (site := setup.site) or not site.has_files or options.slots:
        return None
    if site.scenario and "slots" in site.scenario.pool:
        return None
    jobs = options.jobs or min(2 * len(setup.pool.jobs), MAX_BOUNDS["jobs"])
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
        elif result.verdict is own.verdict is Verdict.HOLDS and prop.name not in setups:
            proved = "Induction proves it for any number of slots and jobs."
            results[prop.name] = replace(own, scope=f"{own.scope} {proved}")
    remarks = (f"Random runs of a larger pool, with {size}, were tried too.",) * has_tried
    noted = replace(first.setup, remarks=(*first.setup.remarks, *remarks))
    return replace(first, setup=noted, results=tuple(results.values()), setups=setups)
