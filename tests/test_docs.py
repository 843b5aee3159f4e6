import re
from pathlib import Path

import pytest

from protocol_model.inputs.python_files import builtin_properties
from protocol_model.protocol.pool import Feature

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def test_the_slot_diagram_is_fresh(cli):
    run = cli("export", "diagram", "--scenario", DOCS / "examples/every-slot-state.toml")
    assert "Claimed_Busy --> Claimed_Retiring" in run.out
    assert (DOCS / "slot-states.md").read_text().endswith(run.out)


def test_every_property_and_feature_is_documented():
    text = (DOCS / "model.md").read_text() + (DOCS / "checking.md").read_text()
    names = [*(each.name for each in builtin_properties()), *Feature]
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_api_examples_run(capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "api.md").read_text(), re.S)), {})
    assert "violated" in capsys.readouterr().out
