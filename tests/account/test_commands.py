"""The account against the commands: each heeds a gap, and reads what is marked as modelled."""

import sys
from pathlib import Path

import pytest

from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.inputs.config import Config
from protocol_model.site.account import Question, gaps, table
from protocol_model.site.account.table import knob_rows

POOL = """\
NUM_CPUS = 2
MEMORY = 4096
CLAIM_WORKLIFE = -1
"""
ONE_SLOT = f"{POOL}NUM_SLOTS_TYPE_1 = 1\n"
REACHES_MORE = """\
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD DEFRAG
DEFRAG_DRAINING_MACHINES_PER_HOUR = 1
HIBERNATE_CHECK_INTERVAL = 300
CONDOR_VIEW_HOST = top.example.org
GROUP_NAMES = a, b
GROUP_QUOTA_ROUND_ROBIN_RATE =
ACCOUNTANT_LOCAL_DOMAIN = elsewhere.example.org
PREEMPTION_REQUIREMENTS = SubmitterGroup =?= RemoteGroup
SLOT_WEIGHT =
CGROUP_MEMORY_LIMIT_POLICY = custom
MAX_JOBS_RUNNING = 99
MAX_JOBS_SUBMITTED = 99
MAX_JOBS_PER_OWNER = 99
MAX_JOBS_PER_SUBMISSION = 99
STARTD_ATTRS = PREEMPT_VM SUSPEND_VM CONTINUE_VM KILL_VM WANT_SUSPEND_VM WANT_VACATE_VM
"""
"""Some knobs are read only where another calls for them."""
ONLY_FOR_OTHER_JOBS = {
    "APPEND_REQ_VM",
    "CONCURRENCY_LIMIT_DEFAULT",
    "NICE_USER_ACCOUNTING_GROUP_NAME",
    "NICE_USER_PRIO_FACTOR",
}
_OF_A_KNOWN_JOB = """APPEND_RANK APPEND_RANK_VANILLA APPEND_REQUIREMENTS APPEND_REQ_VANILLA
    DEFAULT_RANK DEFAULT_RANK_VANILLA DEFAULT_UNIVERSE EXTENDED_SUBMIT_COMMANDS GROUP_AUTOREGROUP
    SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES"""
COVERED = {
    Question.SAFETY: f"{_OF_A_KNOWN_JOB} POLLING_INTERVAL SHUTDOWN_GRACEFUL_TIMEOUT",
    Question.RUNTIME: f"{_OF_A_KNOWN_JOB} MUST_MODIFY_REQUEST_EXPRS GROUP_NAMES",
    Question.ALLOCATION: "",
}
"""Not read here, because what they decide is left open for an unknown job."""
COMMANDS = {
    "check": "check --config pool.conf --workers 1 --property resources-are-conserved",
    "prove": "prove --config pool.conf --property resources-are-conserved",
    "audit": "audit pool.conf --require-runtime 1h",
    "outcomes": "outcomes scenario.toml",
}


@pytest.fixture
def ask(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.sub").write_text("executable = /bin/sleep\nqueue 2\n")
    (tmp_path / "scenario.toml").write_text('config = "pool.conf"\n[[phase]]\nsubmit = "job.sub"')

    def run(command, config):
        (tmp_path / "pool.conf").write_text(config)
        return cli(*command.split())

    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_a_gap_turns_a_pass_into_unknown_with_its_file_and_line(ask, name):
    run = ask(COMMANDS[name], f"{ONE_SLOT}VALID_COD_USERS = alice\nLOCAL_CONFIG_DIR = /not/here\n")
    assert run.status == 3
    assert "pool.conf:5" in run.out
    assert "pool.conf:6" in run.out


def test_a_gap_keeps_the_config_from_settling_a_cause(ask, recordings):
    log = recordings / "basic/priority-preemption/StartLog"
    command = f"explain {log} --config pool.conf --format json"
    config = "PREEMPTION_REQUIREMENTS = false\nNEGOTIATOR_CONSIDER_PREEMPTION = false\n"
    settled = ask(command, config).json["evictions"][0]
    unsettled = ask(command, f"{config}VALID_COD_USERS = alice\n").json["evictions"][0]
    assert (settled["cause"], unsettled["cause"]) == ("stale-ad-race", "user-priority")
    assert "pool.conf:3: VALID_COD_USERS" in unsettled["notes"][-1]


@pytest.fixture
def asked_for(monkeypatch):
    """Gives the knobs for which anything but the account calls this method of a config."""
    monkeypatch.setattr(sys.modules[gaps.__module__], "_has_effect", lambda *_: False)

    def watch(method):
        knobs, original = set(), getattr(Config, method)

        def spy(config, knob, subsystem=None):
            knobs.add(knob.upper())
            return original(config, knob, subsystem)

        monkeypatch.setattr(Config, method, spy)
        return knobs

    return watch


@pytest.mark.parametrize("question", COVERED)
def test_a_knob_that_is_marked_as_modelled_is_read_and_may_be_undecided(ask, asked_for, question):
    knobs_read, doubted = asked_for("get"), asked_for("depends_on")
    for config in (POOL + REACHES_MORE, ONE_SLOT):
        if question is Question.SAFETY:
            Path("pool.conf").write_text(config)
            set_up(PoolOptions(configs=[Path("pool.conf")]))
        else:
            run = ask(COMMANDS["audit" if question is Question.RUNTIME else "outcomes"], config)
            assert run.status in (0, 1, 3), run.err
    rows = [row for row in table("knobs").rows if question in row.modelled]
    marked = {knob.upper() for row in rows for knob in row.names if knob not in row.patterns}
    unread = marked - knobs_read - ONLY_FOR_OTHER_JOBS - set(COVERED[question].split())
    assert not unread, " ".join(sorted(unread))
    trusted = [
        knob
        for knob in knobs_read - doubted - set(COVERED[question].split())
        if any(question in row.modelled for row in knob_rows(knob))
        and not any(question in row.left_out_of for row in knob_rows(knob))
    ]
    assert not trusted, " ".join(sorted(trusted))
