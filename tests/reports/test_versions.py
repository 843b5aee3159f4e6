"""The trace file's format: version 2, and the migration from version 1."""

import json
from dataclasses import fields
from pathlib import Path

import pytest

from protocol_model.analyses.replay import replay
from protocol_model.protocol.pool import JobClass, PolicyForJob, Pool, SlotClass
from protocol_model.report.folder import write_reports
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
        write_reports(tmp_path, [replayed.finding], ())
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
