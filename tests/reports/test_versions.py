"""The trace file's format: version 2, and the migration from version 1."""

import json
from dataclasses import fields
from pathlib import Path

import pytest

from protocol_model.analyses.replay import replay
from protocol_model.protocol.pool import JobClass, PolicyForJob, Pool, SlotClass
from protocol_model.report.files import write_out
from protocol_model.report.folder import reports
from protocol_model.report.repeat import UsersFiles
from protocol_model.traces import migrations
from protocol_model.traces.file import as_text, read_trace
from protocol_model.traces.pool import StoredPool

from .conftest import FROZEN

# The counterexamples of release 0.1.0. They are never regenerated.
RELEASED = Path(__file__).parent / "release-0.1.0"
WERE_WRONG = {"match-goes-to-another-job": 12}
"""By trace, the step that only the old model allowed."""


@pytest.mark.parametrize("path", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_a_released_trace_opens_replays_and_renders(path, tmp_path):
    replayed = replay(path)
    assert replayed.impossible_step == WERE_WRONG.get(path.name.split(".")[0])
    if replayed.impossible_step is None:
        assert replayed.problem is None
        write_out(tmp_path, reports(tmp_path, [replayed.finding], UsersFiles()))
        (written,) = tmp_path.glob("*.trace.json")
        assert json.loads(written.read_text())["version"] == 2
        assert read_trace(written) == read_trace(path)


def test_version_1_gets_structured_choices_and_todays_names():
    steps = json.loads(as_text(read_trace(FROZEN / "loop.trace.json")))["steps"]
    assert {"question": "PREEMPT is true", "answer": True, "knob": "PREEMPT"} in steps[6]["choices"]
    steps = read_trace(RELEASED / "rank-match-meets-next-job.trace.json").steps
    assert steps[-2].arguments["next_job"] == "2.0 (alice/high)"


def test_a_renamed_action_is_read_under_its_old_name(edited, monkeypatch):
    monkeypatch.setitem(migrations.RENAMED_ACTIONS, "slot-boots", "slot-starts")
    old = edited("race", lambda t: t["steps"][0].update(action="slot-boots"))
    assert replay(old).problem is None


def test_replay_finds_a_parameter_that_a_step_lacks(edited):
    assert replay(edited("race", lambda t: t["steps"][3]["arguments"].pop("j"))).problem is None


def test_the_file_has_a_key_for_every_field_of_a_pool():
    schema = StoredPool.model_json_schema()
    keys = {
        key for each in (schema, *schema["$defs"].values()) for key in each.get("properties", ())
    }
    names = {f.name for kind in (Pool, SlotClass, JobClass, PolicyForJob) for f in fields(kind)}
    assert names <= keys


def test_a_trace_holds_the_settings_that_the_model_read_and_no_others(cli, tmp_path):
    (tmp_path / "condor_config").write_text(
        "use FEATURE : StaticSlots\nNUM_CPUS = 1\nCONDOR_HOST = cm.example.org\n"
        "COLLECTOR_HOST = $(CONDOR_HOST)\nLOG = /srv/log\nLIMIT = 60\n"
        'STARTD_ATTRS = Patience, Contact\nPatience = $(LIMIT)\nContact = "ops@example.org"\n'
        "PREEMPT = time() - JobStart > Patience\nNEGOTIATOR_CONSIDER_PREEMPTION = false\n"
    )
    name = "no-evict-and-restart-loop"
    pool = ["--config", tmp_path / "condor_config", "--jobs", "1", "--in-flight", "1"]
    assert cli("check", *pool, "--property", name, "--out", tmp_path).status == 1
    text = (tmp_path / f"{name}.trace.json").read_text()
    trace = json.loads(text)
    knobs = {each["subsystem"]: each["knobs"] for each in trace["site"]["daemons"]}
    assert knobs["STARTD"]["PREEMPT"] == "time() - JobStart > Patience"
    assert knobs["STARTD"]["PATIENCE"] == "60"
    assert knobs["NEGOTIATOR"] == {"NEGOTIATOR_CONSIDER_PREEMPTION": "false"}
    assert "example.org" not in text
    assert "/srv" not in text
    choices = [choice for step in trace["steps"] for choice in step.get("choices", ())]
    preempt = {"question": "PREEMPT is true", "answer": True, "knob": "PREEMPT"}
    assert preempt | {"about": ["slot1", "a.u1"]} in choices


def test_the_default_pool_and_a_scenario_give_their_jobs(cli, tmp_path):
    name = "rank-preemption-hits-a-lower-rank"
    cli("--scenario", "rank-match-meets-next-job", "--property", name, "--engine", "compiled",
        "--out", tmp_path)  # fmt: skip
    site = read_trace(tmp_path / f"{name}.trace.json").site
    assert site.daemons[0].knobs["RANK"] == "TARGET.Urgency"
    assert [job.attributes["Urgency"] for job in site.jobs] == ["0", "1", "1"]
    name = "no-preempting-secret-on-unclaimed"
    cli("--fix", "none", "--jobs", "2", "--property", name, "--engine", "graph", "--out", tmp_path)
    site = read_trace(tmp_path / f"{name}.trace.json").site
    assert [job.job_class for job in site.jobs] == ["a.u1", "a.u2"]
    assert any("PREEMPTION_REQUIREMENTS" in each.knobs for each in site.daemons)
