"""Reports and the exit status, when the terminal, the disk or the folder is not as it should be."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

TRACE = Path(__file__).with_name("frozen") / "race.trace.json"
EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
COMMAND = [sys.executable, "-c", "from protocol_model.cli.main import main; main()"]
SMALL = ("--jobs", 2, "--in-flight", 1, "--engine", "graph")


def run(*arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([*COMMAND, *map(str, arguments)], check=False, **streams)


def test_a_closed_pipe_loses_no_report_and_is_no_violation(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = run("replay", TRACE, "--out", tmp_path, stdout=writing)
    assert done.returncode == 141
    assert done.stderr.decode() == f"Wrote {tmp_path / 'index.html'} and 5 more.\n"


def test_a_full_disk_is_an_error_with_a_cause():
    with Path("/dev/full").open("w") as full:
        done = run("replay", TRACE, stdout=full)
        assert (done.returncode, b"No space left" in done.stderr) == (2, True)
        assert run("replay", "nosuch", stderr=full).returncode == 2


def test_a_name_that_the_terminal_cannot_encode_is_spelt_out(tmp_path):
    done = run("replay", tmp_path / "é", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, b"\\xe9" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("error", "status"), [(MemoryError(), 3), (PermissionError(13, "Permission denied", "x"), 2)]
)
def test_ordinary_trouble_is_one_line(cli, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr("protocol_model.cli.replay.replay", fail)
    done = cli("replay", TRACE)
    assert (done.status, done.err.count("\n")) == (status, 1)


def test_out_replaces_its_own_files_and_no_other(cli, tmp_path):
    assert [cli("replay", TRACE, "--out", tmp_path).status for _ in range(2)] == [0, 0]
    (tmp_path / "index.md").write_text("# My notes on check-protocol\n")
    done = cli("replay", TRACE, "--out", tmp_path)
    assert (done.status, "did not write this file" in done.err) == (2, True)
    assert "The trace replays" in done.out
    assert (tmp_path / "index.md").read_text() == "# My notes on check-protocol\n"


def test_an_earlier_runs_index_does_not_stay(cli, tmp_path):
    cli("replay", TRACE, "--out", tmp_path)
    cli("export", "diagram", "--jobs", 1, "--out", tmp_path)
    assert not list(tmp_path.glob("index.*"))
    assert len(list(tmp_path.glob("*.trace.json"))) == 1


def test_the_command_in_a_report_runs_it_again(cli, tmp_path, monkeypatch):
    files = ["--bug", EXAMPLES / "startd_checks_approval.py"]
    files += ["--properties", EXAMPLES / "no_wasted_match.py"]
    cli(*SMALL, *files, "--property", "no-wasted-match", "--out", tmp_path)
    lines = (tmp_path / "no-wasted-match.md").read_text().splitlines()
    command = next(line for line in lines if line.startswith("    check-protocol"))
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(command)[1:]).status == 0


def test_the_verdicts_come_first_and_then_one_trace(cli):
    asked = ["--fix", "none", *SMALL]
    out = cli(*asked).out
    assert "violated" in out.splitlines()[0]
    assert out.count(" is violated\n") > out.count("   1. ") == 1
    assert cli(*asked, "--all-traces").out.count("   1. ") == out.count(" is violated\n")


def test_sigterm_during_a_write_leaves_no_draft(tmp_path):
    stop = "import pathlib, signal; "
    stop += "pathlib.Path.replace = lambda *_: signal.raise_signal(signal.SIGTERM); "
    command = [*COMMAND[:2], stop + COMMAND[2], "explain", EXAMPLES / "job.log", "--out", tmp_path]
    assert subprocess.run(command, check=False).returncode == 143
    assert list(tmp_path.iterdir()) == []


def test_a_file_for_ci_that_cannot_be_written_costs_no_answer(cli, tmp_path):
    gate = tmp_path / "gate.toml"
    gate.write_text(
        '[[check]]\nname = "cut"\njobs = 2\nmax-states = 5\nproperty = "one-id-one-taker"\n'
    )
    files = "--junit", gate / "junit.xml", "--summary", tmp_path / "summary.md"
    done = cli("gate", gate, "--update", *files)
    assert (done.status, "cut by the limit of 5 states" in done.out) == (2, True)
    assert f"{gate}: cannot write here: it is not a folder" in done.err
    assert f"Wrote {tmp_path / 'summary.md'}." in done.err


def test_the_gates_workers_end_with_it(tmp_path):
    (tmp_path / "gate.toml").write_text(
        '[[check]]\nname = "large"\nslots = 4\nmatrix.jobs = [8, 9]\ntimeout = 60\n'
    )
    command = [*COMMAND, "gate", "--workers", "2"]
    gate = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE)
    while len(children := psutil.Process(gate.pid).children()) < 3 and gate.poll() is None:
        time.sleep(0.05)
    gate.send_signal(signal.SIGTERM)
    assert (b"leaked" in gate.communicate()[1], gate.returncode) == (False, 143)
    assert len(children) == 3  # with the tracker of their semaphores

    def is_running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(600):
        if not any(map(is_running, children)):
            break
        time.sleep(0.05)
    assert not any(map(is_running, children))
