"""The manual's examples run, and its links lead somewhere.

A `sh` or `python` block is run, and a `text` block right after it is an excerpt of its output, in
which `...` stands for what is left out. A block that begins with `# With your own` is not run, but
its options must exist. A `py` block is an excerpt of a file in docs/examples.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from protocol_model.cli.main import COMMANDS
from protocol_model.inputs.python_files import builtin_properties
from protocol_model.protocol.pool import Feature

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
NOT_RUN = "# With your own"


def blocks(language):
    return [
        pytest.param(found[2], found[3] or "", id=f"{page.name}-{number}")
        for page in PAGES
        for number, found in enumerate(BLOCK.finditer(page.read_text()), 1)
        if found[1] == language
    ]


def commands_in(block):
    """Each use of check-protocol in a block: its arguments and its exit status."""
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|/)check-protocol ([^>#]*)", line):
            status = re.search(r"# exits (\d)", line)
            yield shlex.split(found[1]), int(status[1]) if status else 0


def missing_from(text, excerpt):
    """The parts of an excerpt that a text lacks, however either is wrapped."""
    parts = (" ".join(part.split()) for part in excerpt.split("..."))
    return [part for part in parts if part not in " ".join(text.split())]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(DOCS / "examples", tmp_path / "docs/examples")
    for folder in ("counterexamples", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("block", "output"), blocks("sh"))
def test_commands_do_what_the_manual_says(block, output, cli, in_a_clone, monkeypatch):
    printed = ""
    for arguments, status in commands_in(block):
        if block.startswith(NOT_RUN):
            monkeypatch.setenv("COLUMNS", "200")
            known = cli(arguments[0] if arguments[0] in COMMANDS else "check", "--help").out.split()
            assert [each for each in arguments if each.startswith("--") and each not in known] == []
        else:
            run = cli(*arguments)
            assert run.status == status, run.err
            printed += run.out
    assert block.startswith(NOT_RUN) or missing_from(printed, output) == []


@pytest.mark.parametrize(("block", "output"), blocks("python"))
def test_python_examples_run(block, output, capsys, in_a_clone):
    Path("example.py").write_text(block)
    exec(compile(block, "example.py", "exec"), {"__name__": "__main__"})
    assert missing_from(capsys.readouterr().out, output) == []


@pytest.mark.parametrize(("block", "_"), blocks("py"))
def test_excerpts_are_from_the_example_files(block, _):
    assert any(not missing_from(file.read_text(), block) for file in DOCS.glob("examples/*.py"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in DOCS.glob("*.md") if page.resolve() not in listed] == []


def test_every_command_property_and_feature_is_documented():
    text = "".join((DOCS / f"{page}.md").read_text() for page in ("commands", "model", "checking"))
    names = [*COMMANDS, *(each.name for each in builtin_properties()), *Feature]
    assert [name for name in names if not re.search(f"`{name}[` ]", text)] == []


def test_the_slot_diagram_is_fresh(cli):
    run = cli("export", "diagram", "--scenario", DOCS / "examples/every-slot-state.toml")
    assert "Claimed_Busy --> Claimed_Retiring" in run.out
    assert (DOCS / "slot-states.md").read_text().endswith(run.out)
