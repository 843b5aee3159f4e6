"""A run that could not have agreed with the model refutes nothing."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from protocol_model.analyses import reproduce as analysis
from protocol_model.analyses.reproduce import Judgement, reproduce
from protocol_model.analyses.reproduce.daemons import health

from .conftest import RUNS, TRACES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the daemons run only on Linux")
PROGRAMS = "collector negotiator schedd shadow startd starter version submit q status userprio"


@pytest.fixture
def broken_htcondor():
    """Each of its programs gives a version, and ends. The pool's account can run them."""

    def install(version):
        for name in PROGRAMS.split():
            (path := folder / "bin" / f"condor_{name}").write_text(
                f"#!/bin/sh\necho CondorVersion: {version}\n"
            )
            path.chmod(0o755)
        return folder

    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "bin").mkdir()
        yield install


@pytest.fixture
def daemons_disagree(monkeypatch):
    def play(result, *_):
        return replace(result, judgement=Judgement(False, "They left the trace."))

    monkeypatch.setattr(analysis, "_play", play)


def test_a_daemon_that_ends_spoils_the_run(cli, broken_htcondor):
    trace = RUNS / "quota-overshoot/run.trace.json"
    run = cli("reproduce", trace, "--condor", broken_htcondor("25.7.2"), "--format", "json")
    assert (run.status, run.json["reproduced"]) == (3, None)
    assert "the collector has ended" in run.json["reason"]


@pytest.mark.usefixtures("daemons_disagree")
@pytest.mark.parametrize(
    ("fault", "version", "verdict"),
    [
        ("quota-overshoot", "25.7.2", False),
        ("quota-overshoot", "24.0.14", None),
        ("parent-quota-overshoot", "25.7.2", None),
        ("evict-and-restart", "25.0.13", False),
        ("kept-claim-exceeds-cap", "25.11.1", False),
        ("vacate-while-cleaning", "25.7.2", None),
    ],
)
def test_only_the_daemons_that_a_trace_is_about_can_refute_it(
    broken_htcondor, fault, version, verdict
):
    (trace,) = TRACES.glob(f"{fault}/*.trace.json")
    result = reproduce(trace, broken_htcondor(version))
    assert (result.reproduced, result.needs is None) == (verdict, verdict is False)


@pytest.mark.usefixtures("daemons_disagree")
def test_a_release_needs_no_patch_for_its_own_bugs(cli, broken_htcondor, tmp_path):
    cli("simulate", "--release", "23.0.28", "--steps", "3", "--out", tmp_path / "out")
    (trace,) = (tmp_path / "out").glob("*.trace.json")
    assert "leftovers-bypass-limit" in trace.read_text()
    result = reproduce(trace, broken_htcondor("23.0.28"))
    assert (result.reproduced, result.needs) == (False, None)


@pytest.mark.usefixtures("daemons_disagree")
def test_a_scenario_without_a_release_is_predicted_for_the_one_installed(broken_htcondor):
    scenario = TRACES.parent / "docs/examples/quotas/scenario.toml"
    result = reproduce(scenario, broken_htcondor("23.0.28"))
    assert (result.reproduced, result.needs) == (False, None)


@pytest.mark.parametrize(
    "line",
    [
        "PERMISSION DENIED to execute-side@matchsession from host 127.0.0.1 for command 443",
        "required authentication of 127.0.0.1 failed: Failed to authenticate using FS",
        "write failed: No space left on device",
        "Shadow pid 7 for job 1.0 exited with status 112",
    ],
)
def test_a_mishap_in_a_log_is_named(line):
    health.demand_no_mishap("schedd", "Shadow pid 7 for job 1.0 exited with status 100\n")
    with pytest.raises(health.Spoiled, match=line):
        health.demand_no_mishap("schedd", f"first\n{line}\nlast\n")
