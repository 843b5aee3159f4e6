from .conftest import RUNS, TRACES
from .test_admission import scenario


def test_without_htcondor_the_status_is_2(cli, tmp_path):
    run = cli("reproduce", scenario(tmp_path), "--condor", tmp_path)
    assert run.status == 2
    assert "no HTCondor" in run.err


def test_prepare_only_writes_a_folder_and_can_do_so_again(cli, tmp_path):
    trace, out = RUNS / "quota-overshoot/run.trace.json", tmp_path / "out"
    for _ in range(2):
        run = cli("reproduce", trace, "--prepare-only", "--out", out, "--format", "json")
        assert (run.status, run.json["reproduced"]) == (0, None)
    assert "GROUP_QUOTA_A = 5" in (out / "negotiator.conf").read_text()
    assert "queue 4" in (out / "phase1-batch0.sub").read_text()
    assert "let the negotiator run for 1 cycle" in (out / "index.md").read_text()


def test_it_says_which_of_a_configs_expressions_are_not_played(cli, tmp_path):
    (trace,) = TRACES.glob("evict-and-restart/*.trace.json")
    run = cli("reproduce", trace, "--prepare-only", "--out", tmp_path, "--format", "json")
    assert "in place of the config's PREEMPT" in run.json["notes"][0]


def test_a_trace_of_a_past_bug_says_what_it_needs(cli, tmp_path):
    (trace,) = TRACES.glob("parent-quota-overshoot/*.trace.json")
    run = cli("reproduce", trace, "--prepare-only", "--out", tmp_path, "--format", "json")
    assert "the variant parent-quota-overshoot" in run.json["needs"]
