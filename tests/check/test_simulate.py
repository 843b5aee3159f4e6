import io

import pytest

from protocol_model.analyses.simulate.situations import _situations, named_situations

JSON = ("--format", "json")
SECRET = "no-preempting-secret-on-unclaimed"


def actions(run):
    return [step["action"] for step in run.json["trace"]["steps"]]


def test_a_seed_gives_one_run_which_replays(cli, tmp_path):
    first = cli("simulate", "--seed", 3, "--steps", 25, "--out", tmp_path, *JSON)
    again, other = (cli("simulate", "--seed", seed, "--steps", 25, *JSON) for seed in (3, 4))
    assert (first.status, len(actions(first)), first.json["reached"]) == (0, 25, None)
    assert first.json == again.json != other.json
    assert "violated" not in (tmp_path / "run.md").read_text()
    replayed = cli("replay", tmp_path / "run.trace.json")
    assert (replayed.status, "a run of 25 steps" in replayed.out) == (0, True)


def test_a_run_to_a_situation_ends_in_it(cli):
    run = cli("simulate", "--until", "some-claim-is-preempted", *JSON)
    assert (run.status, run.json["reached"]) == (0, True)
    assert any("preempting claim" in line for line in run.json["trace"]["steps"][-1]["log"])


def test_a_run_that_violates_a_property_is_its_counterexample(cli, tmp_path):
    run = cli("simulate", "--fix", "none", "--until", SECRET, "--out", tmp_path, *JSON)
    assert (run.status, run.json["violated"][0]) == (1, SECRET)
    assert cli("replay", tmp_path / f"{SECRET}.trace.json").status == 0


@pytest.mark.parametrize("short_of", [("--jobs", 1), ("--steps", 3)])
def test_a_situation_may_be_out_of_reach(cli, short_of):
    run = cli("simulate", "--until", "some_claim_is_preempted", *short_of, *JSON)
    assert (run.status, run.json["reached"]) == (3, False)


def test_a_file_may_hold_only_a_situation(cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "from protocol_model.protocol import events\n"
        "from protocol_model.spec import at\n"
        "@at(events.job_completes)\n"
        "def done(j):\n"
        "    return True\n"
    )
    assert cli("simulate", "--properties", tmp_path / "own.py", "--until", "done").status == 0
    assert "unknown situation done" in cli("simulate", "--until", "done").err


def test_moves_by_hand_can_be_undone(cli, monkeypatch):
    def typed(*answers):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers)))
        return cli("simulate", "--interactive", *JSON)

    run = typed("u", "1", "2", "r", "u", "u", "99", "1", "q", "1")
    assert "There is no move '99'" in run.err
    assert run.json == typed("1", "1").json != typed("1", "2").json


def test_each_situation_has_a_name_of_its_own():
    assert len(named_situations()) == len(set(_situations(())))


def test_a_run_to_a_violation_exits_with_1_where_the_scenario_lists_other_properties(cli):
    pool = ("--scenario", "retirement-does-claim-outlive-rm-or-vacate", "--fix", "none")
    run = cli("simulate", *pool, "--until", SECRET, *JSON)
    assert (run.status, run.json["reached"]) == (1, True)
