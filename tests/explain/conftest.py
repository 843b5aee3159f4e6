import tarfile
from pathlib import Path

import pytest

from protocol_model.analyses.explain import explain


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """The logs of real pools. README.md says what each folder holds."""
    folder = tmp_path_factory.mktemp("recorded")
    with tarfile.open(Path(__file__).with_name("recordings.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def recordings(recorded):
    return recorded / "recordings"


@pytest.fixture
def explained(tmp_path):
    """Explains logs that are given as text."""

    def run(*logs, **options):
        paths = [tmp_path / f"log{number}" for number in range(len(logs))]
        for path, text in zip(paths, logs, strict=True):
            path.write_bytes(text.encode())
        return explain(paths, **options)

    return run
