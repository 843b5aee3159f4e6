import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RACE = "no-preempting-secret-on-unclaimed"


def entry(name="race", **keys):
    """An entry about the race in a small pool. The values are TOML."""
    keys = {"property": f'"{RACE}"', "jobs": 2, "in_flight": 1} | keys
    lines = [f"{key.replace('_', '-')} = {value}" for key, value in keys.items()]
    return "\n".join(["[[check]]", f'name = "{name}"', *lines, ""])


@pytest.fixture
def site(tmp_path):
    """Writes a file in somebody's repository, by default its gate file."""

    def write(text, name="gate.toml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write


@pytest.fixture
def gate(cli, tmp_path):
    return lambda *options: cli("gate", tmp_path / "gate.toml", "--workers", 1, *options)
