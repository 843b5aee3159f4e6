import json
from functools import cache
from pathlib import Path

import pytest

from protocol_model.analyses.replay import replay

# Written by the first release. They are never regenerated: every later release must read them.
FROZEN = Path(__file__).parent / "frozen"
MARKUP = "</script></text><img src=x onerror=alert(1)>&amp; ]]> `*_[a](b)|#59; %%$$\x1b\nend"


@cache
def frozen(name):
    return replay(FROZEN / f"{name}.trace.json")


@pytest.fixture
def edited(tmp_path):
    """A frozen trace, after a function has changed its JSON in place."""

    def edit(name, change):
        fields = json.loads((FROZEN / f"{name}.trace.json").read_text())
        change(fields)
        path = tmp_path / "edited.trace.json"
        path.write_text(json.dumps(fields))
        return path

    return edit


@pytest.fixture(scope="session")
def with_markup(tmp_path_factory):
    """The race, with markup for the name of the user whose job is evicted."""
    path = tmp_path_factory.mktemp("markup") / "race.trace.json"
    text = (FROZEN / "race.trace.json").read_text()
    path.write_text(text.replace("a.u1", json.dumps(MARKUP)[1:-1]))
    return replay(path).finding
