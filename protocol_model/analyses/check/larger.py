"""A config's real pool is larger than any bound, and one slot hides faults."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from protocol_model.analyses.check import portfolio
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.check.induction import by_induction_in_pool, proved_for_any_size
from protocol_model.analyses.check.judgement import Judgement
from protocol_model.analyses.check.methods import Inquiry, by_random_runs
from protocol_model.analyses.check.request import Checked
from protocol_model.analyses.pools import MAX_BOUNDS, PoolOptions, Setup, set_up
from protocol_model.analyses.results import Verdict
from protocol_model.spec import Property, Safety, deadline
from protocol_model.wording import counted

SLOTS = 3
INDUCTION_SECONDS = 10
GUESSES = 400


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


def with_larger(first: Checked, inquiry: Inquiry) -> Checked:
    """`inquiry` is about the larger pool. Only a violation changes a verdict."""
    setup = inquiry.setup
    proofs = [partial(by_induction_in_pool, most=GUESSES)] * inquiry.options.cross_check
    found = portfolio.in_turn(inquiry, [by_random_runs, *proofs])
    if inquiry.limits.late and not found.met:
        return first
    there = Judgement(setup, inquiry.system, found, Engine.RANDOM).results()
    results, setups = {each.property: each for each in first.results}, dict(first.setups)
    size = f"{counted(SLOTS, 'slot')} and {counted(len(setup.pool.jobs), 'job')}"
    holding = [p for p, each in there.items() if each.verdict is Verdict.HOLDS]
    proved = _for_any_size(inquiry, holding) if holding and proofs else []
    for prop, result in there.items():
        own = results[prop.name]
        if result.verdict is Verdict.VIOLATED:
            results[prop.name], setups[prop.name] = result, setup
        elif prop in holding and prop.name not in setups and own.verdict is not Verdict.UNKNOWN:
            covered = "any number of slots and jobs" if prop in proved else size
            lead = "Induction also proves it"
            if own.verdict is Verdict.VACUOUS:
                lead = f"That does occur with {size}, and induction proves the property"
            results[prop.name] = replace(own, scope=f"{own.scope} {lead} for {covered}.")
    warning = f"Random runs of a larger pool, with {size}, were tried too."
    noted = replace(first.setup, warnings=(*first.setup.warnings, warning))
    return replace(first, setup=noted, results=tuple(results.values()), setups=setups)


def _for_any_size(inquiry: Inquiry, props: Sequence[Property]) -> list[Safety]:
    inquiry = inquiry.with_budget(INDUCTION_SECONDS)
    with suppress(deadline.OutOfTime), deadline.until(lambda: inquiry.limits.late):
        return proved_for_any_size(inquiry, inquiry.of_any_size(props))
    return []
