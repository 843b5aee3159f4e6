import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from itf_py import trace_from_json
from markdown_it import MarkdownIt

from protocol_model.errors import BadInput
from protocol_model.report import sequence
from protocol_model.report.escaping import markdown, one_line
from protocol_model.report.files import write_files
from protocol_model.report.folder import reports
from protocol_model.report.mermaid import diagram
from protocol_model.report.repeat import UsersFiles

from .conftest import MARKUP, frozen

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def text_of(finding, suffix):
    return reports(Path(), [finding], UsersFiles())[Path(finding.result.property + suffix)]


def test_out_writes_the_same_files_from_run_to_run(tmp_path):
    names = ["no-preempting-secret-on-unclaimed", "one-id-one-taker"]
    options = ["--fix", "none", "--engine", "graph", "--with", "condor_rm", "--jobs", "2"]
    options += ["--with", "keep-claim-idle", *(f"--property={name}" for name in names)]
    for seed in "12":
        command = [sys.executable, "-c", "from protocol_model.cli.main import main; main()"]
        env = os.environ | {"PYTHONHASHSEED": seed}
        done = subprocess.run([*command, *options, "--out", tmp_path / seed], env=env)
        assert done.returncode == 1
    first, second = ({p.name: p.read_text() for p in (tmp_path / n).iterdir()} for n in "12")
    assert first == second
    suffixes = (".trace.json", ".itf.json", ".md", ".html")
    assert set(first) == {"index.html", "index.md", *(names[0] + each for each in suffixes)}
    for index in ("index.html", "index.md"):
        assert all(text in first[index] for text in (*names, "holds", "violated", "fix none"))


@pytest.mark.parametrize(
    ("name", "warnings"),
    [
        ("race", [(5, "too early"), (9, "on a wrong belief")]),
        ("overtaken", [(5, "overtaken"), (10, "out of date"), (11, "on a wrong belief")]),
        ("loop", []),
    ],
)
def test_the_messages_behind_a_fault_are_marked(name, warnings):
    clues = sequence.clues(sequence.rows(frozen(name).trace))
    assert [(arrow.leaves + 1, arrow.warning) for arrow in clues] == warnings


@pytest.mark.parametrize("name", ["race", "loop", "long", "cycles"])
def test_mermaid_shows_every_step_and_the_loop(name):
    trace = frozen(name).trace
    text = diagram(trace)
    numbers = [int(each) for each in re.findall(r": (\d+)\. ", text)]
    assert numbers == list(range(1, len(trace.steps) + 1))
    assert len(re.findall(r"^ *(?:rect|loop) ", text, re.M)) == len(re.findall(" end$", text, re.M))
    if trace.loop is not None:
        assert re.search(r": (\d+)\. ", text.partition("loop for ever")[2])[1] == str(
            trace.loop + 1
        )


@pytest.mark.parametrize("name", ["race", "loop", "cycles"])
def test_itf_has_every_state_and_closes_its_loop(name):
    trace = frozen(name).trace
    fields = json.loads(text_of(frozen(name).finding, ".itf.json"))
    itf = trace_from_json(fields)
    actions = [state.values.pop("mbt::actionTaken") for state in itf.states]
    assert actions[1:] == [step.action for step in trace.steps]
    assert [state.values for state in itf.states] == list(trace.states)
    assert list(fields["#meta"]["varTypes"]) == itf.vars
    assert not any(type(value) is int for state in fields["states"] for value in state.values())
    assert fields.get("loop", "absent") == ("absent" if trace.loop is None else trace.loop)
    assert trace.loop is None or itf.states[itf.loop].values == itf.states[-1].values


@pytest.mark.parametrize("text", [MARKUP, "1. a", "12) a", "- a", "# a", "_a_ b_c", "~~a~~", "\\"])
def test_markdown_shows_text_as_it_is(text):
    _, inline, _ = GITHUB.parse(markdown(text))
    assert [(each.type, each.content) for each in inline.children] == [("text", one_line(text))]


def test_markup_in_a_name_stays_text_in_markdown_and_mermaid(with_markup):
    plain, marked = (text_of(each, ".md") for each in (frozen("race").finding, with_markup))
    assert re.findall(r"<[^>]*>", GITHUB.render(marked)) == re.findall(
        r"<[^>]*>", GITHUB.render(plain)
    )
    lines = diagram(with_markup.result.trace).splitlines()[1:-1]
    assert len(lines) == len(diagram(frozen("race").trace).splitlines()) - 2
    texts = [re.sub(r"#\d+;|<br/>", "", line.partition(": ")[2]) for line in lines]
    assert not set("<>&;#%$`\x1b") & set("".join(texts))


def test_markup_in_a_name_survives_json(with_markup):
    assert json.loads(text_of(with_markup, ".trace.json"))["pool"]["jobs"][0] == MARKUP
    states = json.loads(text_of(with_markup, ".itf.json"))["states"]
    assert any(MARKUP in str(value) for value in states[-1].values())


def test_a_full_disk_leaves_the_earlier_reports_and_no_half_file(tmp_path):
    resource = pytest.importorskip("resource")
    write_files({tmp_path / "small": "old", tmp_path / "large": "old"})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(BadInput, match="large: cannot write"):
            write_files({tmp_path / "small": "new", tmp_path / "large": "new" * 10**6})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"small": "old", "large": "old"}


def test_a_file_in_place_of_the_folder_is_bad_input(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(BadInput, match="cannot write"):
        write_files({tmp_path / "out" / "index.html": ""})
    assert (tmp_path / "out").read_text() == "mine"
