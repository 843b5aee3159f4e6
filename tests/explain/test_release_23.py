"""Real logs of 23.0, which has no vacate codes and names slots otherwise."""

from collections import Counter

import pytest

from protocol_model.analyses.explain import explain

OF_THE_DAEMONS = ("ShadowLog", "SchedLog", "StartLog")


def ends(found):
    return Counter(run.job for run in found.evictions)


@pytest.fixture
def endings(recorded):
    return recorded / "release-23.0/endings"


def test_all_logs_together_give_each_run_once_with_its_cause(endings):
    found = explain([endings / name for name in ("EventLog", *OF_THE_DAEMONS, "history.ads")])
    assert ends(found) == ends(explain([endings / "EventLog"]))
    assert found.conforms
    assert all("_" in run.slot and run.cause != "unknown" for run in found.evictions)


def test_an_epoch_without_a_code_is_no_failure_of_the_job(endings):
    found = explain([endings / "epochs.ads"])
    killed_shadow = Counter({"1.5": 1})
    assert ends(found) == ends(explain([endings / "EventLog"])) - killed_shadow
    failed = {run.job for run in found.evictions if run.cause == "failure"}
    assert failed == {"2.0", "2.1", "3.0", "4.0", "4.1"}


def test_a_job_that_the_startd_refused_was_not_evicted(recorded):
    day = recorded / "release-23.0/busy-day"
    assert "was REFUSED" in (day / "ShadowLog").read_text()
    found = explain([day / name for name in ("EventLog", *OF_THE_DAEMONS)])
    assert "unknown" not in {run.cause for run in found.evictions}
