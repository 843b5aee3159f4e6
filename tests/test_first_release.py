"""What users kept from release 0.1.0: its scenarios, its gate file and its Python examples."""

import re
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

from protocol_model.analyses.gate.file import read_gate
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.inputs.scenario import load_scenario

from .conftest import missing

COMMIT = "6af81e7"
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def released(tmp_path_factory, program):
    paths = ["docs", "gate.toml", "protocol_model/scenarios"]
    command = [program("git"), "archive", COMMIT, *paths]
    if (done := subprocess.run(command, cwd=ROOT, capture_output=True, check=False)).returncode:
        missing("the project's history")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_every_scenario_opens(released):
    paths = sorted((released / "protocol_model/scenarios").iterdir())
    assert len(paths) > 30
    for path in paths:
        assert load_scenario(path).phases or set_up(PoolOptions(scenario=path)).pool.slots


def test_the_gate_file_opens_whole(released):
    text = (released / "gate.toml").read_text()
    assert len(read_gate(released / "gate.toml").entries) == text.count("[[check]]\n")


@pytest.mark.parametrize(
    "page", ["api", "audit", "classads", "configs", "gate", "outcomes", "proofs"]
)
def test_the_python_examples_run(released, page, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (released / f"docs/{page}.md").read_text(), re.S)
    blocks = [block for block in blocks if "dask_jobqueue" not in block]  # It needs a real pool.
    assert blocks
    (tmp_path / "condor_config").write_text("NUM_CPUS = 2")
    (tmp_path / "gate.toml").write_text('[[check]]\nname = "small"\njobs = 1\nin-flight = 1')
    monkeypatch.chdir(tmp_path)
    for block in blocks:
        exec(block, {"__name__": "__main__"})


def test_the_example_variant_and_property_work(released, cli):
    examples = released / "docs/examples"
    files = ["--bug", examples / "startd_checks_approval.py"]
    files += ["--properties", examples / "no_wasted_match.py"]
    asked = ["--property", "no-wasted-match", "--property", "no-preempting-secret-on-unclaimed"]
    run = cli("--fix", "none", "--jobs", 2, "--engine", "graph", *files, *asked, "--format", "json")
    assert [result["verdict"] for result in run.json["results"]] == ["violated", "holds"]
