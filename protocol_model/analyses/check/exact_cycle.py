"""`check` on a scenario of submit files, whose properties are those of the exact cycle."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING

from protocol_model.analyses.pools import PoolOptions
from protocol_model.inputs.scenario import load_scenario
from protocol_model.site.options import SiteOptions

if TYPE_CHECKING:
    from protocol_model.analyses.check import CheckOptions
    from protocol_model.analyses.outcomes import Prediction


def by_exact_cycle(pool: PoolOptions, options: "CheckOptions") -> "Prediction | None":
    """None if there are no submit files, or something is asked that only the protocol model has."""
    if not pool.scenario or not (scenario := load_scenario(pool.scenario)).phases:
        return None
    # The protocol model does without these.
    from protocol_model.analyses.outcomes import Limits, Request, properties, review
    from protocol_model.analyses.outcomes.request import are_all_of_allocation

    shared = PoolOptions(
        bugs=pool.bugs, **{f.name: getattr(pool, f.name) for f in fields(SiteOptions)}
    )
    if (
        pool != shared
        or scenario.pool
        or options.property_files
        or not are_all_of_allocation(pool.bugs)
        or not {each.name for each in properties.builtin()} >= set(options.properties)
    ):
        return None
    limits = Limits.given(options.max_states, options.timeout)
    prediction = review(Request(scenario, pool, pool.bugs), limits).prediction
    asked = (r for r in prediction.results if r.property in (options.properties or [r.property]))
    return replace(prediction, results=tuple(asked))
