import pytest

from protocol_model.analyses.audit import Cause, parse_duration, solving
from protocol_model.errors import BadInput

ELEVEN_HOURS = "PREEMPTION_REQUIREMENTS = true; MAXJOBRETIREMENTTIME = 11 * 3600"


@pytest.mark.parametrize(
    ("text", "seconds"), [("39600", 39600), ("11h", 39600), (" 1H 30m", 5400), ("1.5d", 129600)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "-5", "11 hours", "h", "1e3", "1h30"])
def test_what_is_no_duration(text):
    with pytest.raises(BadInput, match="no duration"):
        parse_duration(text)


def test_required_runtime(cli, write):
    config = write(ELEVEN_HOURS)
    failed = cli("audit", config, "--require-runtime", "11h")
    assert failed.status == 1
    assert "Guaranteed run time: 39,000 s" in failed.out
    assert "is not met: user-priority" in failed.out
    assert cli("audit", config, "--require-runtime", "39000").status == 0
    assert cli("audit", write(""), "--require-runtime", "365d").status == 0


def test_json(cli, write):
    run = cli("audit", write(ELEVEN_HOURS), "--against", write(""), "--format", "json")
    assert run.status == 1
    assert list(run.json["causes"]) == [each for each in Cause if each is not Cause.CHANGED_RULE]
    assert run.json["causes"]["rank"].items() >= {"possible": False, "earliest": None}.items()
    assert run.json["causes"]["drain"]["earliest"] == 0
    assert run.json["guaranteed_runtime"] == 39000
    assert run.json["findings"][0].keys() >= {"code", "severity", "knob", "file", "line", "message"}
    assert run.json["against"]["same"] is False


def test_an_invalid_policy_fails_and_guarantees_nothing(cli, write):
    run = cli(
        "audit", write("PREEMPT = true; MAXJOBRETIREMENTTIME = 2 * $(DAY)"), "--format", "json"
    )
    assert (run.status, run.json["guaranteed_runtime"]) == (1, 0)


def test_a_solver_that_gives_up_guarantees_nothing(cli, write, monkeypatch):
    monkeypatch.setattr(solving, "EFFORT", 1)
    run = cli("audit", write(ELEVEN_HOURS), "--require-runtime", "1h", "--format", "json")
    assert (run.status, run.json["guaranteed_runtime"]) == (3, 0)
    assert run.json["required_runtime"]["verdict"] == "unknown"


def test_a_directory_is_read_in_order(cli, write, tmp_path):
    write("PREEMPT = TotalJobRunTime > 5")
    write("PREEMPT = $(PREEMPT) && TotalJobRunTime > 8")
    assert cli("audit", tmp_path, "--format", "json").json["guaranteed_runtime"] == 9


@pytest.mark.parametrize("output", ["text", "json"])
def test_other_knobs_values_appear_nowhere(cli, write, output):
    config = write(
        """DB_PASSWORD = hunter2; TOKEN = "hunter3"; BROKEN = hunter4 (;
        STARTD_ATTRS = TOKEN BROKEN;
        PREEMPT = DB_PASSWORD > 5 || Owner == "\x1b[31m" """
    )
    run = cli("audit", config, "--against", write(""), "--format", output)
    assert "DB_PASSWORD" in run.out
    assert "hunter" not in run.out + run.err
    assert "\x1b" not in run.out


@pytest.mark.parametrize("text", ["(" * 500 + "true" + ")" * 500, " || ".join(["Busy"] * 20_000)])
def test_a_huge_expression_is_refused_at_its_line(cli, write, text):
    config = write(f"RANK = 0; PREEMPT = {text}")
    run = cli("audit", config)
    assert run.status == 2
    assert f"{config}:2: PREEMPT is too large" in run.err


def test_it_needs_a_config(cli, tmp_path):
    assert cli("audit").status == 2
    assert cli("audit", tmp_path / "missing").status == 2
