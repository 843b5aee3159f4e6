import json
import subprocess
import sys

import pytest

from protocol_model.traces.file import as_text, read_trace

from .conftest import FROZEN

RACE = FROZEN / "race.trace.json"
OWN_PROPERTY = '''
from protocol_model.protocol import events
from protocol_model.spec import Safety, at

@at(events.job_starts)
def starts(s, j):
    """A job starts."""
    return True

nothing_runs = Safety("../nothing runs", "No job ever starts.", [starts], starts)
'''
OWN_VARIANT = """
from protocol_model.protocol import negotiator
from protocol_model.spec import Variant

swapped = Variant("swapped", "Public ads first.")
swapped.replaces(negotiator.fetch_first)(negotiator.fetch_public_ads)
swapped.replaces(negotiator.fetch_second)(negotiator.fetch_private_ads)
"""


@pytest.mark.parametrize("path", sorted(FROZEN.iterdir()), ids=lambda path: path.name)
def test_traces_of_version_1_replay(cli, path, tmp_path):
    run = cli("replay", path, "--format", "json")
    assert (run.status, run.json["replays"]) == (0, True)
    (tmp_path / "again").write_text(as_text(read_trace(path)))
    assert read_trace(tmp_path / "again") == read_trace(path)


def test_a_trace_from_a_config_replays_without_the_config_or_htcondors_library(cli, tmp_path):
    config = tmp_path / "condor_config"
    config.write_text("use FEATURE : StaticSlots\nCOLLECTOR_HOST = one.example, two.example\n")
    name = "no-preempting-secret-on-unclaimed"
    options = ["--config", config, "--property", name, "--engine", "compiled", "--jobs", "2"]
    assert cli("check", *options, "--out", tmp_path / "out").status == 1
    config.unlink()
    trace = tmp_path / "out" / f"{name}.trace.json"
    assert str(tmp_path) not in trace.read_text()
    script = (
        "import sys; sys.modules.update(htcondor2=None, classad2=None);"
        "from protocol_model.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "replay", trace], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_trace_of_outcomes_needs_its_bug_and_no_scenario(cli, tmp_path):
    bug = ["--bug", "parent-quota-overshoot"]
    assert cli("outcomes", "siblings-under-a-full-parent", *bug, "--out", tmp_path).status == 1
    trace = tmp_path / "quota-respected.trace.json"
    assert cli("replay", trace).status == 0
    trace.write_text(json.dumps(json.loads(trace.read_text()) | {"bugs": []}))
    assert cli("replay", trace, "--format", "json").json["impossible_step"] == 4
    assert cli("replay", trace, *bug).status == 0


@pytest.mark.parametrize(
    ("name", "change", "step"),
    [
        ("race", lambda t: t["steps"].pop(3), 5),
        ("race", lambda t: t["steps"][1].update(action="no-such-action"), 2),
        ("race", lambda t: t["steps"][3]["arguments"].update(s="slot9"), 4),
        ("race", lambda t: t["steps"].pop(), None),
        ("race", lambda t: t["steps"].clear(), None),
        ("race", lambda t: t.update(property="one-id-one-taker"), None),
        ("loop", lambda t: t["steps"][6].update(choices=[["PREEMPT is true", False]]), 7),
        ("loop", lambda t: t.update(loop=None), None),
        ("loop", lambda t: t.update(loop=9), None),
        ("loop", lambda t: t.update(loop=-8), None),
        ("cycles", lambda t: t["steps"].pop(2), 3),
        ("cycles", lambda t: t.update(loop=-2), None),
    ],
)
def test_a_trace_that_does_not_replay_says_where(cli, edited, name, change, step):
    run = cli("replay", edited(name, change), "--format", "json")
    assert (run.status, run.json["impossible_step"]) == (1, step)


def test_replay_writes_reports(cli, tmp_path):
    assert cli("replay", FROZEN / "loop.trace.json", "--out", tmp_path).status == 0
    assert "repeats from here" in (tmp_path / "no-evict-and-restart-loop.html").read_text()


def test_a_fix_stops_the_race(cli):
    run = cli("replay", RACE, "--fix", "atomic-fetch")
    assert run.status == 1
    assert "step 3 is impossible: second-query(collector)" in run.out


def test_a_question_may_be_reworded(cli, edited):
    reworded = edited("loop", lambda t: t["steps"][6].update(choices=[["PREEMPT holds", True]]))
    assert cli("replay", reworded).status == 0


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("race", lambda t: t.pop("format"), "not a trace"),
        ("race", lambda t: t.update(version=3), "version 2, not 3"),
        ("race", lambda t: t.pop("steps"), "steps: Field required"),
        ("race", lambda t: t.update(steps=t["steps"] * 1000), "at most 10,000 steps"),
        ("race", lambda t: t.update(property="mine"), "--properties"),
        ("race", lambda t: t["pool"].update(gpus=1), "pool.gpus: unknown key"),
        ("race", lambda t: t["pool"].update(collectors=10**9), "from 1 to 64"),
        ("race", lambda t: t["pool"].update(slots=["odd"]), "a slot has no class"),
        ("race", lambda t: t["pool"]["slot_classes"][0].update(treats={}), "how it treats"),
        ("cycles", lambda t: t["pool"].update(groups=[]), "no root group"),
        ("cycles", lambda t: t["pool"]["batches"].pop(), "each batch needs one submitter"),
        ("cycles", lambda t: t["pool"]["kinds"][0]["ad"].pop("rank"), "for rank is missing"),
        ("cycles", lambda t: t.update(bugs=["mine"]), "needs the variant mine"),
    ],
)
def test_a_malformed_trace_is_bad_input(cli, edited, name, change, cause):
    run = cli("replay", edited(name, change))
    assert run.status == 2
    assert "edited.trace.json" in run.err
    assert cause in run.err


@pytest.mark.parametrize("content", [b"", b"[]", b"{\n,", b"\xff\xfe", b"[" * 10**5, b"1" * 5000])
def test_another_kind_of_file_is_bad_input(cli, tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    assert cli("replay", tmp_path / "other").status == 2


def test_crlf_and_a_byte_order_mark_do_no_harm(cli, tmp_path):
    (tmp_path / "saved").write_text(RACE.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert cli("replay", tmp_path / "saved").status == 0


def test_a_trace_cannot_name_a_file_to_run(cli, edited, tmp_path):
    script = tmp_path / "variant.py"
    script.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert cli("replay", edited("race", lambda t: t.update(bugs=[str(script)]))).status == 2
    assert not (tmp_path / "ran").exists()


def test_a_users_own_files_are_given_again(cli, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_PROPERTY)
    (tmp_path / "swapped.py").write_text(OWN_VARIANT)
    own = ["--properties", tmp_path / "mine.py", "--bug", tmp_path / "swapped.py"]
    out = tmp_path / "out"
    cli("check", *own, "--property", "../nothing runs", "--engine", "graph", "--out", out)
    (trace,) = tmp_path.rglob("*.trace.json")
    assert trace.parent == out
    assert cli("replay", trace, *own).status == 0
    assert "give its file with --bug" in cli("replay", trace, *own[:2]).err
    assert "give its file with --properties" in cli("replay", trace, *own[2:]).err
