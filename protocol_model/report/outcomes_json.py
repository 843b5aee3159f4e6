"""What `outcomes` prints with `--format json`."""

from dataclasses import asdict
from typing import Any

from protocol_model.analyses.outcomes import Outcome, Prediction
from protocol_model.analyses.outcomes.comparison import Comparison, Shift
from protocol_model.analyses.outcomes.suggestions import Suggestions
from protocol_model.analyses.outcomes.turnover import Turnover
from protocol_model.report.verdicts import result_as_json

Json = dict[str, Any]


def of_prediction(prediction: Prediction) -> Json:
    blame = {
        name: {"knob": each.knob, "because": each.text} for name, each in prediction.blame.items()
    }
    return {
        "settles": prediction.settles,
        "complete": prediction.complete,
        "outcomes": list(map(_of_outcome, prediction.outcomes)),
        "ranges": asdict(prediction.ranges),
        "results": [result_as_json(r) | blame.get(r.property, {}) for r in prediction.results],
        "scope": prediction.scope,
        "states": prediction.states,
        "transitions": prediction.transitions,
        "cut": prediction.cut,
        "example": prediction.example and _of_outcome(prediction.example),
        "sampled": prediction.sampled and asdict(prediction.sampled) | {"exact": False},
        "doubts": prediction.gaps,
        "notes": prediction.warnings,
    }


def _of_outcome(outcome: Outcome) -> Json:
    users = [
        asdict(user) | {"limits": [limit._asdict() for limit in user.limits]}
        for user in outcome.users
    ]
    return {"jobs": outcome.jobs, "users": users, "groups": list(map(asdict, outcome.groups))}


def of_comparison(comparison: Comparison) -> Json:
    def shifts(found: dict[str, Shift]) -> Json:
        return {name: asdict(each) | {"change": each.change} for name, each in found.items()}

    before = comparison.before
    known = {"complete": before.complete, "doubts": before.gaps}
    return {
        "against": known | {"groups": shifts(comparison.groups), "users": shifts(comparison.users)}
    }


def of_suggestions(found: Suggestions) -> Json:
    whole, partial = (list(map(asdict, each)) for each in (found.whole, found.partial))
    return {"suggestions": whole, "partial_suggestions": partial}


def of_turnover(found: Turnover) -> Json:
    figures = asdict(found)
    return {
        "complete": False,
        "outcomes": [],
        "turnover": {key: figures[key] for key in ("hours", "seed", "drains", "groups", "users")},
        "results": list(map(result_as_json, found.results)),
        "scope": found.scope,
        "doubts": found.gaps,
    }
