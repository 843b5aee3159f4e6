import pytest

from protocol_model.analyses.explain import explain


@pytest.fixture(scope="session")
def recordings(recordings):
    """Most tests here read the basic ones."""
    return recordings / "basic"


@pytest.fixture(scope="session")
def recorded(recordings):
    """All of them."""
    return recordings.parent


@pytest.fixture
def explained(tmp_path):
    """Explains logs that are given as text."""

    def run(*logs, **options):
        paths = [tmp_path / f"log{number}" for number in range(len(logs))]
        for path, text in zip(paths, logs, strict=True):
            path.write_bytes(text.encode())
        return explain(paths, **options)

    return run
