"""The command works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = ("protocol_model", "properties", "pyproject.toml", "README.md")


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    folder.mkdir()
    for name in SOURCES:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, folder / name)
    shutil.copy(ROOT / ".gitignore", folder)
    return folder


def as_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", folder, cwd=folder, check=True)
    return next(folder.glob("*.whl"))


def as_git_url(folder):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run("git", *identity, *arguments, cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_finds_the_race(package, repository, tmp_path):
    site, source = tmp_path / "site", package(repository)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source, check=True)
    names = {path.name for path in site.iterdir() if path.suffix != ".dist-info"}
    assert names == {"bin", "protocol_model"}

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import protocol_model as p; print(p.__file__)", **outside)
    assert where.stdout.startswith(str(site))
    arguments = (
        "--scenario",
        "stale-ad-race",
        "--engine",
        "graph",
        "--out",
        "out",
        "--format=json",
    )
    done = run(site / "bin/check-protocol", *arguments, **outside)
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["results"][0]["verdict"] == "violated"
    assert (tmp_path / "out/index.html").exists()
