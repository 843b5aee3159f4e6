import pytest

from protocol_model.analyses.explain import explain


@pytest.fixture(scope="session")
def recordings(shared):
    return shared / "recordings"


@pytest.fixture
def explained(tmp_path):
    """Explains logs that are given as text."""

    def run(*logs, **options):
        paths = [tmp_path / f"log{number}" for number in range(len(logs))]
        for path, text in zip(paths, logs, strict=True):
            path.write_bytes(text.encode())
        return explain(paths, **options)

    return run
