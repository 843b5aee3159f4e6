import signal
import subprocess
import sys
from pathlib import Path

import pytest

from protocol_model.engines import bounded

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs/examples"
SECRET = "no-preempting-secret-on-unclaimed"
APPROVED = "running-job-preempted-only-as-approved"
SMALL = ("--jobs", 2, "--in-flight", 1)
JSON = ("--format", "json")


def verdicts(run):
    return {result["property"]: result["verdict"] for result in run.json["results"]}


def test_the_race_is_found_by_both_engines(cli):
    run = cli("--fix", "none", *JSON)
    violated = [result for result in run.json["results"] if result["verdict"] == "violated"]
    assert (run.status, len(violated), run.json["engine"]) == (1, 3, "networkx")
    for result in violated:
        assert all(step["action"] and step["text"] for step in result["trace"]["steps"])
        assert result["trace"]["loop"] is None
    assert all("Z3" in result["scope"] for result in violated)


def test_a_trace_tells_belief_from_truth_and_quotes_the_log(cli):
    out = cli("--fix", "none", "--property", APPROVED, "--engine", "graph", *SMALL).out
    assert "the negotiator believes slot1 Unclaimed" in out
    assert "in truth it is Claimed/Busy for a.u1" in out
    assert "slot1: State change: preempting claim based on user priority" in out
    assert "change only the odds" in out


def test_z3_alone_finds_the_least_depth_and_never_says_holds(cli):
    shared = ("--property", SECRET, *SMALL, *JSON)
    by_graph, by_z3 = (cli("--fix", "none", "--engine", each, *shared) for each in ("graph", "z3"))
    lengths = {len(run.json["results"][0]["trace"]["steps"]) for run in (by_graph, by_z3)}
    assert len(lengths) == 1
    run = cli("--fix", "none", "--engine", "z3", "--depth", lengths.pop() - 1, *shared)
    assert (run.status, verdicts(run)) == (3, {SECRET: "unknown"})


def test_engines_that_disagree_are_a_fault_of_the_checker(cli, monkeypatch):
    monkeypatch.setattr(bounded, "search", lambda system, depths, _: bounded.Bounded({}, depths))
    run = cli("--fix", "none", "--property", SECRET, *SMALL)
    assert (run.status, run.out) == (4, "")
    assert "disagree" in run.err


def test_the_choice_of_properties_does_not_change_the_states(cli):
    asked = [(), ("--property", SECRET), ("--property", "rank-wins")]
    runs = [cli("--fix", "none", "--engine", "graph", *SMALL, *each, *JSON) for each in asked]
    assert len({run.json["states"] for run in runs}) == 1


def test_a_property_whose_situation_never_occurs_is_vacuous(cli):
    run = cli("--jobs", 1, "--property", "preemption-stays-in-group", *JSON)
    assert (run.status, verdicts(run)) == (0, {"preemption-stays-in-group": "vacuous"})


@pytest.mark.parametrize("engine", ["auto", "graph", "compiled"])
@pytest.mark.parametrize("limit", [("--max-states", 50), ("--timeout", 0)])
def test_a_limit_gives_unknown(cli, limit, engine):
    run = cli("--fix", "atomic-fetch", "--engine", engine, *limit, *JSON)
    assert (run.status, set(verdicts(run).values())) == (3, {"unknown"})


def test_a_pool_too_large_for_liveness_still_gets_its_safety_verdicts(cli, monkeypatch):
    monkeypatch.setattr("protocol_model.analyses.check.enumeration.LIVENESS_LIMIT", 100)
    run = cli("--engine", "compiled", "--property", SECRET, "--property", "rank-wins", *JSON)
    assert (run.status, verdicts(run)) == (3, {SECRET: "holds", "rank-wins": "unknown"})
    assert "for liveness" in run.json["results"][1]["scope"]


def test_a_knob_that_is_not_modelled_gives_unknown(cli):
    run = cli("--set", "ENABLE_BACKFILL=true", "--property", SECRET, *SMALL, *JSON)
    assert (run.status, verdicts(run)) == (3, {SECRET: "unknown"})
    assert "ENABLE_BACKFILL" in run.json["results"][0]["scope"]


def test_a_constraint_on_slots_leaves_only_safety_decided(cli):
    asked = ("--property", SECRET, "--property", "pool-never-gets-stuck", *SMALL, *JSON)
    run = cli("--set", "NEGOTIATOR_SLOT_CONSTRAINT = Memory > 5", *asked)
    assert verdicts(run) == {SECRET: "holds", "pool-never-gets-stuck": "unknown"}


def test_a_trace_names_the_free_choices_that_it_relies_on(cli):
    policy = "PREEMPTION_REQUIREMENTS = RemoteUserPrio > 1.2 * SubmitterUserPrio"
    run = cli("--scenario", "evict-and-restart", "--set", policy, "--engine", "graph")
    assert 'relies on a free choice: yes to "PREEMPT is true"' in run.out
    assert "the steps repeat for ever" in run.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--config", "no/such/file"], "no/such/file"),
        (["--property", "nonsense"], "unknown property nonsense"),
        (["--properties", "missing.py"], "missing.py: no such file"),
        (["--bug", "nonsense"], "unknown bug nonsense"),
        (["--scenario", "nonsense"], "nonsense"),
        (["--fix", "nonsense"], "nonsense"),
        (["--slots", "0"], "--slots must be from 1"),
        (["--jobs", "1000000"], "--jobs must be from 1"),
        (["--updates", "reordered", "--in-flight", "1"], "--in-flight 2"),
        (["--set", "RANK"], "KNOB=VALUE"),
        (["--set", "START=(("], "START"),
        (["--set", "IS_OWNER=undefined"], "the startd aborts"),
    ],
)
def test_bad_input_names_its_cause(cli, arguments, cause):
    run = cli(*arguments)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
    assert "Traceback" not in run.err


def test_an_unknown_key_in_a_scenarios_pool_is_named(cli, tmp_path):
    (tmp_path / "s.toml").write_text("[pool]\nslotz = 2\n")
    run = cli("--scenario", tmp_path / "s.toml")
    assert run.status == 2
    assert "pool.slotz: unknown key" in run.err


def test_a_config_that_runs_a_command_runs_nothing(cli, tmp_path):
    (tmp_path / "config").write_text(f"P = |\ninclude : touch {tmp_path}/ran $(P)\n")
    assert cli("--config", tmp_path / "config").status == 2
    assert not (tmp_path / "ran").exists()


def test_a_users_property_is_checked_beside_ours(cli):
    run = cli("--properties", EXAMPLES / "no_wasted_match.py", "--engine", "graph", *SMALL, *JSON)
    assert run.status == 1
    assert (verdicts(run)["no-wasted-match"], verdicts(run)[SECRET]) == ("violated", "holds")


def test_a_users_variant_changes_the_protocol(cli):
    variant = EXAMPLES / "startd_checks_approval.py"
    run = cli("--fix", "none", "--bug", variant, "--property", SECRET, *SMALL, *JSON)
    assert (run.status, verdicts(run)) == (0, {SECRET: "holds"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("== Id.DEAD", "== 3", "own.py:11: expected Id, not int"),
        ("claim_id[j]", "claim[j]", "own.py:11: AttributeError"),
        ("return match_record", "match_record", "own.py:11: this comparison has no effect"),
        ("[request_with_a_dead_id]", "[]", "one or more situations"),
        ("[request_with_a_dead_id]", "[print]", "functions marked @at or @in_state"),
        ("return True", "return (", "own.py:"),
    ],
)
def test_a_mistake_in_a_users_file_is_pointed_at(cli, tmp_path, old, new, cause):
    (tmp_path / "own.py").write_text(
        (EXAMPLES / "no_wasted_match.py").read_text().replace(old, new)
    )
    run = cli("--properties", tmp_path / "own.py", *SMALL)
    assert run.status == 2
    assert cause in run.err


def test_list_has_the_four_sections_of_the_contract(cli):
    listed = cli("list", *JSON).json
    assert all(e["name"] and e["description"] for section in listed.values() for e in section)
    assert len(listed["fixes"]) == 4
    assert {bug["scenario"] for bug in listed["bugs"]} <= {s["name"] for s in listed["scenarios"]}
    assert SECRET in [each["name"] for each in listed["properties"]]


def test_a_scenario_of_submit_files_is_checked_by_the_exact_cycle(cli):
    arguments = ("--scenario", "three-users-one-slot", *JSON)
    assert cli(*arguments).status == 0
    assert cli(*arguments, "--bug", "shares-round-to-zero").status == 1


def python(code, *arguments, **options):
    command = [sys.executable, "-c", f"{code}; from protocol_model.cli.main import main; main()"]
    return subprocess.Popen([*command, *map(str, arguments)], text=True, cwd=ROOT, **options)


def test_the_default_pool_does_without_htcondors_library():
    hide = "import sys; sys.modules.update(htcondor2=None, classad2=None, pyseccomp=None)"
    assert python(hide, "--property", SECRET, *SMALL, stdout=subprocess.DEVNULL).wait(120) == 0


def test_a_long_run_shows_progress_and_ends_cleanly_on_ctrl_c():
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with python(listen, "--slots", 3, "--engine", "graph", "--timeout", 100, **pipes) as run:
        assert "states" in run.stderr.readline()
        run.send_signal(signal.SIGINT)
        out, err = run.communicate(timeout=60)
    assert (run.returncode, out) == (130, "")
    assert "Traceback" not in err


def test_a_closed_pipe_does_not_look_like_a_violation():
    with python("pass", "--property", SECRET, *SMALL, stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert run.returncode == 128 + signal.SIGPIPE
