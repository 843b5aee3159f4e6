"""What could change the outcome and is not modelled gives "unknown" or a refusal that names it."""

import pytest

from protocol_model.errors import BadInput

from .pools import PRIORITY_TEST, groups, static

PHASES = {"alice": 2}, {"bob": 1}


@pytest.mark.parametrize(
    ("knobs", "named"),
    [
        ({"NEGOTIATOR_SLOT_CONSTRAINT": "Cpus > 1"}, "NEGOTIATOR_SLOT_CONSTRAINT"),
        ({"ALLOW_PSLOT_PREEMPTION": True}, "ALLOW_PSLOT_PREEMPTION"),
        ({"SLOT_TYPE_1_CONSUMPTION_POLICY": True}, "CONSUMPTION_POLICY"),
        ({"JOB_TRANSFORM_NAMES": "grouping"}, "JOB_TRANSFORM_NAMES"),
        ({"PRIORITY_HALFLIFE": 10}, "PRIORITY_HALFLIFE"),
        ({"MAX_JOBS_RUNNING": 1}, "MAX_JOBS_RUNNING"),
        ({"SLOT1_START": False}, "SLOT1_START"),
        ({"START": "KeyboardIdle > 900"}, "KeyboardIdle"),
        ({"START": "Memory > 100"}, "MEMORY"),
        ({"START": "SubmitterUserPrio < 9"}, "SubmitterUserPrio"),
        ({"RANK": 'User == "bob@example.org"'}, "UID_DOMAIN"),
        ({"PREEMPT": True}, "PREEMPT"),
        ({"PREEMPT": "time() - JobStart > 86400"}, "JobStart"),
        ({"PREEMPTION_REQUIREMENTS": "random(2) == 0"}, "random"),
        ({"PREEMPTION_REQUIREMENTS": "time() - EnteredCurrentState > 60"}, "EnteredCurrentState"),
        ({"PREEMPTION_REQUIREMENTS": True, "MAXJOBRETIREMENTTIME": 60}, "MAXJOBRETIREMENTTIME"),
    ],
)
def test_unknown(predict, knobs, named):
    prediction = predict(static(2) | knobs, *PHASES)
    assert named in " ".join(prediction.gaps)
    assert {result.verdict for result in prediction.results} == {"unknown"}
    assert prediction.settles is None


@pytest.mark.parametrize(
    "knobs",
    [
        {"ALLOW_PSLOT_PREEMPTION": False},
        {"MAX_JOBS_RUNNING": 500},
        {"MAXJOBRETIREMENTTIME": 60},
        {"START": "true || KeyboardIdle > 900"},
        {"START": "HasScratch", "STARTD_ATTRS": "HasScratch", "HasScratch": True},
    ],
)
def test_what_cannot_change_the_outcome_raises_no_doubt(predict, knobs):
    assert predict(static(2) | knobs, *PHASES).complete


@pytest.mark.parametrize(
    ("line", "is_known"),
    [
        ("request_memory = 1GB", True),
        ("request_memory = 1025", False),
        ("request_memory = 100 * 20", False),
        ("requirements = HasFileTransfer", True),
    ],
)
def test_only_a_small_job_surely_fits_a_machine_of_unknown_size(predict, line, is_known):
    prediction = predict(static(2), f"{line}\nqueue 3\n")
    assert prediction.complete is is_known
    assert prediction.outcomes[0].jobs["user"] == {"running": 2, "idle": 1}


@pytest.mark.parametrize("preempts", [True, False])
def test_a_dynamic_slot_may_have_too_little_disk_for_its_preemptor(predict, preempts):
    knobs = {"NUM_CPUS": 2, "PREEMPTION_REQUIREMENTS": preempts and PRIORITY_TEST}
    larger = "accounting_group_user = bob\nrequest_disk = 5GB\nqueue\n"
    prediction = predict(knobs, {"alice": 2}, larger, factors={"bob": 10})
    assert ("request_disk" in " ".join(prediction.gaps)) is preempts


def test_a_short_retirement_gives_the_outcomes_before_and_after_it(predict):
    knobs = static(2) | {"PREEMPTION_REQUIREMENTS": PRIORITY_TEST, "MAXJOBRETIREMENTTIME": 60}
    prediction = predict(knobs, *PHASES, factors={"bob": 10})
    assert [outcome.jobs["bob"]["running"] for outcome in prediction.outcomes] == [0, 1]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("concurrency_limits = matlab", "concurrency_limits"),
        ('+ConcurrencyLimits = "matlab"', "ConcurrencyLimits"),
        ("universe = parallel", "universe = parallel"),
        ("hold = true", "hold"),
        ("request_gpus = 1", "RequestGPUs"),
        ("acounting_group = a", "acounting_group"),
        ("+AccountingGroup = a.bob", "AccountingGroup"),
    ],
)
def test_a_submit_feature_that_cannot_be_honoured_is_refused(predict, line, named):
    with pytest.raises(BadInput, match=rf"0\.sub:\d: .*{named}"):
        predict(static(2), f"{line}\nqueue\n")


@pytest.mark.parametrize(
    ("knobs", "named"),
    [
        ({}, "NUM_CPUS"),
        (static(2) | groups(a=1.5), "GROUP_QUOTA_DYNAMIC_a must be at most 1"),
        (static(2) | {"START": "1 +"}, "START is not a ClassAd expression"),
    ],
)
def test_a_config_that_gives_no_pool_is_refused(predict, knobs, named):
    with pytest.raises(BadInput, match=named):
        predict(knobs, *PHASES)


def test_likely_mistakes_are_noted(predict):
    prediction = predict(static(2) | groups(a_x=1), *PHASES, factors={"alcie": 10})
    assert ["a.x" in prediction.warnings[0], "alcie" in prediction.warnings[1]] == [True, True]
