"""The private pool. Only the tests that start HTCondor's daemons skip without it, also in CI."""

import getpass
import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from protocol_model.analyses.replay import replay
from protocol_model.analyses.reproduce import reproduce
from protocol_model.analyses.reproduce.daemons import keeper
from protocol_model.analyses.reproduce.daemons.installation import Installation
from protocol_model.analyses.reproduce.daemons.pool import private_pool
from protocol_model.analyses.reproduce.steps.plan import plan_of

from .conftest import RUNS
from .test_admission import scenario

needs_daemons = pytest.mark.skipif(not shutil.which("condor_startd"), reason="no HTCondor on PATH")


def name_of(process):
    """A tool may end while we look."""
    with suppress(psutil.NoSuchProcess):
        return process.name()


def until(test):
    end = time.monotonic() + 180
    while not (found := test()):
        assert time.monotonic() < end
        time.sleep(0.2)
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="the daemons run only on Linux")
def test_the_keeper_ends_its_orphans_and_nothing_else(tmp_path):
    (folder := tmp_path / "pool").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["cat"], **pipes) as bystander:
        with subprocess.Popen([sys.executable, "-P", keeper.__file__, folder], **pipes) as kept:
            escapes = {"args": ["sh", "-c", "setsid sleep 600 &"]}
            print(json.dumps(escapes), file=kept.stdin, flush=True)
            family = psutil.Process(kept.pid).children
            orphans = until(lambda: [each for each in family() if name_of(each) == "sleep"])
        assert not any(each.is_running() for each in orphans)
        assert not folder.exists()
        assert bystander.poll() is None


@needs_daemons
def test_a_trace_reproduces_and_its_logs_have_no_secret():
    of_any_release = Path(shutil.which("condor_startd")).parents[1]
    result = reproduce(RUNS / "rank-match-meets-next-job/run.trace.json", of_any_release)
    assert result.reproduced
    private = ("check-protocol-", str(Path(shutil.which("condor_startd")).parent), "RealUID")
    assert not any(word in text for word in private for text in result.files.values())
    assert not any("PERMISSION DENIED" in text for text in result.files.values())


@needs_daemons
@pytest.mark.skipif(getpass.getuser() != "root", reason="only root can act as another account")
def test_another_account_is_turned_away_also_through_the_relays():
    replayed = replay(RUNS / "rank-match-meets-next-job/run.trace.json")
    layout = plan_of(replayed.stored.pool.restored(), replayed.trace).layout
    with private_pool(Installation.find(None), layout) as pool:
        pool.start("collector")
        for name in ("collector", "negotiator_to_collector", "startd_to_collector"):
            ask = ("condor_status", "-any", "-pool", f"127.0.0.1:{pool.ports[name]}")
            pool.run("collector", *ask)
            env = {"CONDOR_CONFIG": "ONLY_ENV", "_CONDOR_NETWORK_INTERFACE": "127.0.0.1"}
            argv = [shutil.which(ask[0]), *ask[1:]]
            other = subprocess.run(argv, user="daemon", env=env, capture_output=True, text=True)
            assert other.returncode
            assert "Failed to authenticate" in other.stderr


@needs_daemons
@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_pool_is_private_and_ends_with_the_command(tmp_path, end):
    main = "from protocol_model.cli.main import main; main()"
    with psutil.Popen([sys.executable, "-c", main, "reproduce", scenario(tmp_path)]) as command:
        try:
            until(
                lambda: any(name_of(each) == "sleep" for each in command.children(recursive=True))
            )
            family = command.children(recursive=True)
            startd = next(each for each in family if name_of(each) == "condor_startd")
            folder = Path(family[0].cmdline()[-1])  # The keeper's argument.
            assert startd.uids().real != 0
            assert folder.stat().st_mode & 0o077 == 0
            table = Path("/proc/net/tcp").read_text().splitlines()[1:]
            ours = [row.split()[1] for row in table if row.split()[7] == str(startd.uids().real)]
            port = f":{int(startd.cmdline()[-1]):04X}"
            assert {each[6:8] for each in ours if each.endswith(port)} == {"7F"}
        finally:
            command.send_signal(end)
    until(lambda: not folder.exists())
    until(lambda: not any(each.is_running() for each in family[1:]))
