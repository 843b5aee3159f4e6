import gc
import gzip
import json
import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from protocol_model.cli.main import run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(100_000)


def pytest_runtest_logfinish():
    """A model's terms are kept for the whole run. Left to itself, the garbage collector would spend
    a quarter of the tests' time on looking at them again."""
    gc.collect()
    gc.freeze()


def missing(what):
    """A user may lack a judge; CI may not."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """A copy of tests/recordings, with its logs and ads unpacked."""
    folder = shutil.copytree(
        Path(__file__).with_name("recordings"), tmp_path_factory.mktemp("unpacked") / "recordings"
    )
    for packed in list(folder.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """A gate keeps its lemmas there."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """Other people's files, which the project does not carry."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        missing("../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or missing(name)


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Runs check-protocol in this process."""

    def invoke(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return Run(status, *capfd.readouterr())

    return invoke


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, program, tmp_path_factory):
    from . import browsers  # Selenium is slow to load.

    with getattr(browsers, request.param)(program, tmp_path_factory.mktemp("profile")) as driver:
        yield browsers.Browser(driver)
