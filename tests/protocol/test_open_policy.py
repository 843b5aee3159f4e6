"""A policy that is a free choice does not leave progress unchecked."""

import pytest

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.counterexamples import of_verdicts
from protocol_model.analyses.pools import PoolOptions
from protocol_model.protocol.pool import Answer
from tests.protocol.running import results

IDLE = "no-idle-slot-beside-a-waiting-job"


@pytest.mark.parametrize(
    ("recording", "name", "verdict"),
    [
        ("modern/short-jobs-keep-rank-out", "rank-wins", "violated"),
        ("modern/short-jobs-keep-rank-out-control", "rank-wins", "holds"),
        ("modern/relay-hides-preempting-ids", "rank-wins", "violated"),
        ("basic/dynamic-slot-refuses-job", IDLE, "unknown"),
    ],
)
def test_the_config_of_a_real_pool_that_starved_a_job_does_not_pass(
    recordings, recording, name, verdict
):
    config = recordings / recording / "condor_config"
    found = results(name, configs=(config,), jobs=2, tree="relay" in recording)
    assert found[name].verdict == verdict


def test_a_verdict_says_what_it_took_to_last():
    result = results(IDLE, settings=("START = KeyboardIdle > 900",), jobs=1)[IDLE]
    assert result.verdict == "holds"
    assert "While START is true throughout: " in result.scope


def test_the_stored_trace_has_the_pool_that_it_was_found_in():
    settings = ["RANK = TARGET.Urgency", "MAXJOBRETIREMENTTIME = 3600", "CLAIM_WORKLIFE = -1"]
    checked = check(
        PoolOptions(settings=settings, jobs=2, in_flight=1), CheckOptions(["rank-wins"])
    )
    (finding,) = of_verdicts(checked)
    treats = finding.stored.pool.restored().slot_classes[0].treats.values()
    assert {each.answers["RANK"] for each in treats} == {Answer.NO}
