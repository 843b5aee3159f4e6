from itertools import count

import pytest

from protocol_model.analyses.audit import UNPROVOKED, analysis, audit
from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.pools import PoolOptions


@pytest.fixture
def write(tmp_path):
    """Writes a file; in its text a semicolon ends a line."""
    numbers = count(1)

    def write(text, suffix="conf"):
        path = tmp_path / f"{next(numbers)}.{suffix}"
        lines = (text or "ONLY_DEFAULTS = true").split(";")  # An empty config is refused.
        path.write_text("".join(f"{line.strip()}\n" for line in lines))
        return path

    return write


@pytest.fixture
def audited(write):
    def audited(config, submit=None, against=None, variants=(), **options):
        return audit(
            PoolOptions(configs=[write(config)], **options),
            submit and write(f"executable = x; {submit}", "sub"),
            [] if against is None else [write(against)],
            variants,
        )

    return audited


@pytest.fixture
def without_findings(monkeypatch):
    """Saves their cost, in a test that reads none."""
    monkeypatch.setattr(analysis, "findings", lambda _: ())


@pytest.fixture
def without_witnesses(monkeypatch):
    monkeypatch.setattr(Audit, "witnessed", lambda self, cause: self.causes[cause])


@pytest.fixture
def earliest(audited, without_findings, without_witnesses):
    """The unprovoked causes that are possible, each with its earliest time."""

    def earliest(*arguments, **options):
        causes = audited(*arguments, **options).causes
        assert not any(each.undecided for each in causes.values())
        return {cause: causes[cause].earliest for cause in UNPROVOKED if causes[cause].possible}

    return earliest
