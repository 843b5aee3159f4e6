"""Every state that a queue can settle in, and whether quotas and fair share keep their word."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from protocol_model.allocation.ties import Limits
from protocol_model.analyses.outcomes.comparison import Comparison, compare
from protocol_model.analyses.outcomes.prediction import Prediction, predict
from protocol_model.analyses.outcomes.request import Bugs, Request
from protocol_model.analyses.outcomes.search import Budget
from protocol_model.analyses.outcomes.suggestions import Suggestions, suggest
from protocol_model.analyses.outcomes.tables import Outcome
from protocol_model.history.release import Release, chosen_release
from protocol_model.inputs.python_files import blaming
from protocol_model.inputs.scenario import Scenario
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import under_other_config
from protocol_model.site.snapshot import Snapshot

__all__ = ["Limits", "Outcome", "Prediction", "Request", "Review", "outcomes", "review"]


class Review(NamedTuple):
    prediction: Prediction
    comparison: Comparison | None = None
    suggestions: Suggestions | None = None


def outcomes(
    scenario: Scenario | Snapshot,
    release: Release | str | None = None,
    configs: Sequence[Path] = (),
    settings: Sequence[str] = (),
    bugs: Bugs = (),
    limits: Limits = Limits(),  # noqa: B008
) -> Prediction:
    """The other arguments override the scenario, as the command's options do."""
    chosen = None if release is None else chosen_release(release)
    options = SiteOptions(release=chosen, configs=configs, settings=settings)
    if isinstance(scenario, Snapshot):
        return review(Request(None, options, bugs, scenario), limits).prediction
    return review(Request(scenario, options, bugs), limits).prediction


def review(
    request: Request,
    limits: Limits = Limits(),  # noqa: B008
    against: Sequence[Path] = (),
    suggestions: bool = False,
) -> Review:
    """All that the command does, but for `--turnover`."""
    budget = Budget(limits)
    requests = [request]
    if against:
        options, scenario = under_other_config(request.options, request.scenario, against)
        other = replace(request, scenario=scenario, options=options, rival=request.options)
        requests = [request := replace(request, rival=options), other]
    with blaming():
        prediction, *before = (
            predict(each.pool, each.rules, budget.part(1 / (len(requests) - n + suggestions)))
            for n, each in enumerate(requests)
        )
        return Review(
            prediction,
            compare(before[0], prediction) if before else None,
            suggest(request, prediction, budget) if suggestions else None,
        )
