"""The limit that withholds an idle job's match, and the knob behind a violation."""

import json

import pytest

from protocol_model.analyses.outcomes import outcomes
from protocol_model.inputs.scenario import Machines, load_scenario

from .pools import groups, partitionable, static, verdicts

BY_PRIORITY = {"PREEMPTION_REQUIREMENTS": True}


@pytest.mark.parametrize(
    ("knobs", "line", "code", "knob"),
    [
        ({}, "", "slots-taken", "PREEMPTION_REQUIREMENTS"),
        ({"RANK": 'TARGET.AccountingGroup == "early"'}, "", "slots-taken", "RANK"),
        (
            {"NEGOTIATOR_CONSIDER_PREEMPTION": False},
            "",
            "slots-taken",
            "NEGOTIATOR_CONSIDER_PREEMPTION",
        ),
        ({"MAXJOBRETIREMENTTIME": 86400}, "", "slots-taken", "MAXJOBRETIREMENTTIME"),
        ({"START": 'TARGET.AccountingGroup != "g.late"'}, "", "slot-start", "START"),
        ({}, "requirements = HasScratch", "job-requirements", None),
        ({}, "request_cpus = 2", "too-large", None),
        ({}, "request_gpus = 1", "too-large", None),
        (groups(g=0), "", "group-quota", "GROUP_QUOTA_g"),
        (
            groups(g=0.1) | BY_PRIORITY | {"GROUP_ACCEPT_SURPLUS": True},
            "",
            "group-quota",
            "GROUP_QUOTA_DYNAMIC_g",
        ),
        (
            {"CONCURRENCY_LIMIT_DEFAULT_db": 1},
            "concurrency_limits = db.x:2",
            "concurrency-limit",
            "CONCURRENCY_LIMIT_DEFAULT_DB",
        ),
        (
            {"NEGOTIATOR_JOB_CONSTRAINT": "Late =!= 1"},
            "+Late = 1",
            "constraint",
            "NEGOTIATOR_JOB_CONSTRAINT",
        ),
    ],
)
def test_the_limit_that_stops_a_user_is_named(predict, knobs, line, code, knob):
    late = predict(static(2) | knobs, {"early": 2}, {"g.late": (1, line)}).outcomes[0].users[1]
    assert [(limit.code, limit.knob) for limit in late.limits] == [(code, knob)]


def test_a_ceiling_is_named_and_leaves_slots_idle_without_a_violation(predict):
    prediction = predict(static(4), {"ann": 4}, ceilings={"ann": 2})
    assert [limit.code for limit in prediction.outcomes[0].users[0].limits] == ["ceiling"]
    assert "violated" not in verdicts(prediction).values()


def test_the_recorded_reasons_are_given(recordings):
    files = sorted(recordings.glob("modern/*/why.json"))
    for file in files:
        recorded, (outcome,) = (
            json.loads(file.read_text()),
            outcomes(load_scenario(file.parent)).outcomes,
        )
        codes = [limit.code for limit in outcome.users[-1].limits]
        assert codes == ([] if recorded["starts"] else [recorded["reason"]]), file.parent.name
    assert len(files) == 7


@pytest.mark.parametrize(("quota", "small_jobs"), [(4, 8), (8, 2)])
def test_a_quota_is_not_reachable_in_fragments(predict, quota, small_jobs):
    """The small jobs fill the pool, or stay within their own quota but are spread over it."""
    knobs = partitionable(4) | groups(large=4, small=quota) | {"GROUP_ACCEPT_SURPLUS": True}
    phases = {"small.u": small_jobs}, {"large.u": (1, "request_cpus = 4")}
    prediction = predict(knobs, *phases, machines=(Machines(2),))
    (trace,) = (each.trace for each in prediction.results if each.property == "quota-reachable")
    assert "fit the machines, but not the fragments that small leaves" in trace.failure
    assert "fragments" in prediction.outcomes[0].users[0].limits[0].text


@pytest.mark.parametrize(
    ("knobs", "phases", "violated", "knob"),
    [
        (
            partitionable(8) | groups(a=2),
            [{"a.u": 9}],
            "quota-respected",
            "CLAIM_PARTITIONABLE_LEFTOVERS",
        ),
        (
            static(4) | BY_PRIORITY,
            [{"a": 4}, {"b": 4}, {"c": 4}],
            "preemption-settles",
            "PREEMPTION_REQUIREMENTS",
        ),
        (
            static(4) | groups(a=2, b=2) | {"GROUP_ACCEPT_SURPLUS": True},
            [{"a.u": 4}, {"b.u": 4}],
            "quota-reachable",
            "PREEMPTION_REQUIREMENTS",
        ),
    ],
)
def test_the_knob_behind_a_violation_is_named(predict, knobs, phases, violated, knob):
    assert predict(knobs, *phases).blame[violated].knob == knob
