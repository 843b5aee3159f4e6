"""The gate on a real Dask scheduler with two worker processes, all on loopback."""

import socket
import subprocess
import sys

import pytest

from protocol_model.analyses import workers

from .conftest import entry

distributed = pytest.importorskip("distributed")

MATRIX = {"matrix.fix": '["none", "private-first", "atomic-fetch"]', "matrix.collectors": "[1, 2]"}
# Loaded in the midst of a check. The first worker to get that far is killed there and then.
FATAL_VARIANT = """
import os, signal
from pathlib import Path
from protocol_model.protocol import schedd
from protocol_model.spec import Variant

trap = Path(__file__).with_name("trap")
if trap.exists():
    trap.rename(trap.with_name(f"killed.{os.getpid()}"))
    os.kill(os.getpid(), signal.SIGKILL)

unchanged = Variant("unchanged", "It replaces a rule with itself.")
unchanged.replaces(schedd.hear_refusal)(lambda j: schedd.hear_refusal.original(j))
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """No nanny brings a killed worker back."""
    folder = tmp_path_factory.mktemp("dask")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, **settings) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--no-nanny", "--nthreads", "2", "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--local-directory", folder]
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()


def test_a_worker_killed_in_mid_run_changes_no_verdict(cluster, site, gate, tmp_path):
    address, processes = cluster
    site(FATAL_VARIANT, "fatal.py")
    site(entry(**MATRIX) + entry("fatal", fix='"none"', bug='"fatal.py"'))
    local = gate("--format", "json")
    site("", "trap")
    remote = gate("--format", "json", "--scheduler", address)
    (killed,) = tmp_path.glob("killed.*")
    assert [f"killed.{each.pid}" for each in processes if each.poll()] == [killed.name]
    assert len(local.json["results"]) == 7
    assert (remote.status, remote.json) == (1, local.json)


@pytest.mark.parametrize(
    ("digest", "message"),
    [("_digest_of_rules", "another version"), ("_digest", "does not see these files")],
)
def test_a_worker_that_differs_from_us_is_refused(
    cluster, site, gate, monkeypatch, digest, message
):
    site(entry())
    workers._digest_of_rules()
    monkeypatch.setattr(workers, digest, lambda *paths: "ours, and not the workers'")
    run = gate("--scheduler", cluster[0])
    assert (run.status, message in run.err) == (2, True)


def test_a_worker_must_also_see_the_files_that_a_config_includes(cluster, site, gate, monkeypatch):
    local = site("PREEMPT = True", "local")
    site(f"include ifexist : {local}", "pool.conf"), site(entry(config='"pool.conf"'))
    submit = distributed.Client.submit

    def once_it_is_gone(*arguments, **settings):
        local.unlink(missing_ok=True)
        return submit(*arguments, **settings)

    monkeypatch.setattr(distributed.Client, "submit", once_it_is_gone)
    run = gate("--scheduler", cluster[0])
    assert (run.status, "does not see these files" in run.err) == (2, True)


def test_bad_input_on_a_worker_is_still_bad_input(cluster, site, gate):
    site(entry(property='"nope"'))
    run = gate("--scheduler", cluster[0])
    assert (run.status, "gate.toml:1: race: unknown property nope" in run.err) == (2, True)


def test_a_scheduler_that_does_not_answer_is_bad_input(site, gate, monkeypatch):
    site(entry())
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = gate("--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert (run.status, "no Dask scheduler answers" in run.err) == (2, True)


def test_a_local_worker_that_dies_is_a_fault_and_no_verdict(site, cli):
    site(FATAL_VARIANT, "fatal.py"), site("", "trap")
    run = cli("gate", site(entry() + entry("fatal", bug='"fatal.py"')), "--workers", 2)
    assert (run.status, "a worker died" in run.err) == (4, True)
