"""`check` on a scenario of submit files, whose properties are those of the exact cycle."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING

from protocol_model.analyses.check import CheckOptions
from protocol_model.analyses.pools import PoolOptions
from protocol_model.inputs.scenario import load_scenario
from protocol_model.site.options import SiteOptions

if TYPE_CHECKING:
    from protocol_model.analyses.outcomes import Prediction


def by_exact_cycle(pool: PoolOptions, options: CheckOptions) -> "Prediction | None":
    """None if there are no submit files, or something is asked that only the protocol model has."""
    if not pool.scenario or not (scenario := load_scenario(pool.scenario)).phases:
        return None
    from protocol_model.allocation.bugs import BUGS  # The protocol model does without these.
    from protocol_model.allocation.properties import PROPERTIES
    from protocol_model.analyses.outcomes import Limits, outcomes

    shared = PoolOptions(
        bugs=pool.bugs, **{f.name: getattr(pool, f.name) for f in fields(SiteOptions)}
    )
    if (
        pool != shared
        or scenario.pool
        or options.property_files
        or not BUGS.keys() >= set(pool.bugs)
        or not {each.name for each in PROPERTIES} >= set(options.properties)
    ):
        return None
    limits = Limits.given(options.max_states, options.timeout)
    bugs = list(map(str, pool.bugs))
    prediction = outcomes(scenario, pool.release, pool.configs, pool.settings, bugs, limits)
    asked = (r for r in prediction.results if r.property in (options.properties or [r.property]))
    return replace(prediction, results=tuple(asked))
