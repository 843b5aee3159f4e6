import json
import shutil
import subprocess
import sys
import tomllib

import pytest
from junitparser import JUnitXml

from .conftest import RACE, ROOT, entry

FIXES = {"matrix.fix": '["none", "atomic-fetch"]'}
MAIN = [sys.executable, "-c", "from protocol_model.cli.main import main; main()"]


def test_a_change_to_one_rule_fails_the_repositorys_gate_with_the_race(tmp_path):
    for folder in ("protocol_model", "properties"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    rules = tmp_path / "protocol_model/protocol/negotiator.py"
    private, public = "\n    fetch_private_ads(c)\n", "\n    fetch_public_ads(c)\n"
    before, _, after = rules.read_text().partition(private)
    rules.write_text(before + public + after.replace(public, private))
    options = ["--only", "default-pool", "--workers", "1", "--format", "json", "--out", "out"]
    done = subprocess.run([*MAIN, "gate", ROOT / "gate.toml", *options], cwd=tmp_path, stdout=-1)
    assert done.returncode == 1
    failed = {
        each["property"]: each for each in json.loads(done.stdout)["results"] if each["problem"]
    }
    assert (failed[RACE]["problem"], failed[RACE]["labels"]) == ("new violation", ["private-first"])
    told = [m["text"] for step in failed[RACE]["trace"]["steps"] for m in step["messages"]]
    queries = [text for text in told if " ads: " in text]
    assert queries[-2:] == ["public ads: slot1 Unclaimed", "private ads: slot1 preempting id"]
    assert "REQUEST_CLAIM, preempting id" in told
    assert "```mermaid" in (tmp_path / "out/summary.md").read_text()
    assert (tmp_path / f"out/default-pool/private-first.reports/{RACE}.html").is_file()


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"fix": '"none"'}, "new violation"),
        ({"expect": '"violated"'}, "violation vanished"),
        ({"jobs": 1, "property": '"preemption-stays-in-group"'}, "now vacuous"),
        ({"max_states": 5}, "now unknown"),
        ({"max_states": 5, "fix": '"none"', "expect": '"violated"'}, "now unknown"),
        ({"expect": '{ no-such-property = "holds" }'}, "not checked"),
    ],
)
def test_each_surprise_fails_the_gate_in_a_few_lines(site, gate, tmp_path, keys, problem):
    site(entry(**keys))
    run = gate()
    assert run.status == 1
    assert run.out.startswith(f"{problem}: race: ")
    assert len(run.out.splitlines()) <= 5
    assert [each.name for each in tmp_path.iterdir()] == ["gate.toml"]


def test_the_command_that_a_failure_suggests_shows_it(site, gate, cli):
    site(entry(tree="true", release=8.0, in_flight=2))
    command = gate().out.splitlines()[2].split()
    run = cli(*command[1:], "--engine", "graph")
    assert (command[0], run.status) == ("check-protocol", 1)
    assert "HTCondor 8.0.5" in run.out


def test_update_rewrites_only_what_has_changed(site, gate, tmp_path):
    untouched = "# About the next one.\n" + entry("other", expect="'holds'  # As agreed.")
    path = site(f"# Ours.\n{entry(**FIXES)}\n{untouched}")
    assert gate("--update").status == 0
    expected = tomllib.loads(path.read_text())["check"][0]["expect"]
    assert expected == {"none": "violated", "atomic-fetch": "holds"}
    assert path.read_text().startswith("# Ours.\n")
    assert path.read_text().endswith(f"\n\n{untouched}")
    assert sorted(each.name for each in (tmp_path / "counterexamples/race").iterdir()) == [
        f"none.{RACE}.md",
        f"none.{RACE}.trace.json",
    ]
    assert gate().out == "The gate passes: 3 verdicts as expected, and 1 counterexample replayed.\n"
    assert gate("--update", "--only", "other", "--format", "json").json["changed"] == []


def test_a_counterexample_that_no_longer_replays_fails_the_gate(site, gate, tmp_path):
    site(entry(fix='"none"'))
    gate("--update")
    (trace,) = tmp_path.rglob("*.trace.json")
    trace.write_text(trace.read_text().replace('"fix": "none"', '"fix": "atomic-fetch"'))
    site("{", "counterexamples/by-hand.trace.json")
    run = gate("--junit", tmp_path / "junit.xml")
    assert run.status == 1
    assert f"no longer replays: {trace}: step 3 is impossible" in run.out
    assert "by-hand.trace.json: not JSON" in run.out
    xml = JUnitXml.fromfile(str(tmp_path / "junit.xml"))
    assert (xml.tests, xml.failures) == (3, 2)


def test_update_removes_its_own_stale_files_and_nobody_elses(site, gate, tmp_path):
    site(entry(fix='"none"'))
    gate("--update")
    notes = site("Mine.", "counterexamples/race/notes.md")
    site(entry("renamed"))
    assert gate("--update").status == 0
    assert list((tmp_path / "counterexamples/race").iterdir()) == [notes]
    index = site("Mine too.", "counterexamples/README.md")
    assert gate("--update").status == 2
    assert index.read_text() == "Mine too."


def test_the_index_tells_past_faults_from_present_ones(site, gate, tmp_path):
    site(
        entry("past", fix='"none"', fixed_in='"8.0.6"')
        + entry("seen", collectors=2, confirmed_by='"our test pool"')
        + entry("predicted", updates='"reordered"', in_flight=2)
        + entry("unkept", fix='"none"', keep_traces="false")
    )
    gate("--update")
    _, seen, predicted, past = (tmp_path / "counterexamples/README.md").read_text().split("\n## ")
    assert all(text in seen for text in ("confirmed on a real pool", "[seen]", "our test pool"))
    assert all(text in predicted for text in ("the model's word alone", "[predicted]"))
    assert all(text in past for text in ("Fixed in HTCondor", "[past]", "8.0.6"))
    assert not (tmp_path / "counterexamples/unkept").exists()


def test_update_refreshes_figures_and_never_swallows_text(site, gate):
    site('documents = "notes.md"\n' + entry(**FIXES))
    markers = "<!-- gate: {} race -->\nOld.\n<!-- gate: end -->\n"
    notes = site(f"A\n{markers.format('table')}B\n{markers.format('diagram')}C\n", "notes.md")
    gate("--update")
    text = notes.read_text()
    assert "| none | **violated** |\n| atomic-fetch | holds |" in text
    assert "sequenceDiagram" in text
    assert [line for line in text.splitlines() if line in ("A", "B", "C", "Old.")] == list("ABC")
    notes.write_text(text := text.replace("<!-- gate: end -->\n", "", 1))
    assert "notes.md:2: a line <!-- gate: end --> must follow" in gate("--update").err
    assert notes.read_text() == text


def test_a_site_gates_its_own_files_with_every_command_on_two_cores(site, cli, tmp_path):
    site("use FEATURE : StaticSlots\nNUM_CPUS = 2\nMAXJOBRETIREMENTTIME = 7200\n", "etc/config")
    site("executable = a\nqueue 3\n", "etc/jobs.sub")
    site('config = "config"\n[[phase]]\nsubmit = "jobs.sub"\n', "etc/scenario.toml")
    site(
        '''
        from protocol_model.protocol import events
        from protocol_model.spec import Safety, at

        @at(events.job_starts)
        def starts(s, j):
            """A job starts."""
            return True

        ours = Safety("nothing-runs", "No job ever starts.", [starts], starts)
        ''',
        "ours.py",
    )
    path = site(
        entry("checked", config='"etc/config"', properties='"ours.py"', property='"nothing-runs"')
        + entry("proved", command='"prove"', properties='"ours.py"', property='"nothing-runs"')
        + '[[check]]\nname = "queue"\ncommand = "outcomes"\nscenario = "etc/scenario.toml"\n'
        + '[[check]]\nname = "runtime"\ncommand = "audit"\nconfig = "etc/config"\n'
        + 'set = "PREEMPT = True"\nmatrix.require-runtime = ["1h", "2h"]\n'
    )
    assert cli("gate", path, "--update", "--workers", 2).status == 0
    checked, proved, queue, runtime = (
        e["expect"] for e in tomllib.loads(path.read_text())["check"]
    )
    assert (checked, proved) == ("violated", "violated")
    assert queue["quota-respected"] == "vacuous"
    assert runtime == {"1h": "holds", "2h": "violated"}
    run = cli("gate", path, "--only", "checked", "--only", "queue", "--workers", 1)
    assert (run.status, "1 counterexample replayed" in run.out) == (0, True)


def test_markup_stays_text_in_junit_and_the_summary(site, gate, tmp_path):
    site('[[pool.job]]\nsubmitter = "<img src=x>]]>|\\u0007"\ncount = 2\n', "pool.toml")
    label = {"matrix.fix": '{ "<b>\\u0001|" = "none" }'}
    site(entry(scenario='"pool.toml"', **label))
    run = gate("--junit", tmp_path / "junit.xml", "--summary", tmp_path / "summary.md")
    assert run.status == 1
    assert "\x01" not in run.out
    ((test,),) = JUnitXml.fromfile(str(tmp_path / "junit.xml"))
    assert test.name == f"<b>\\x01|, {RACE}"
    assert "<img src=x>]]>|\\x07" in test.result[0].text
    summary = (tmp_path / "summary.md").read_text()
    assert "<img" not in summary
    assert "<b>" not in summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "gate.toml: there is no [[check]]"),
        ("version = 2", "gate.toml:1: version: Input should be 1"),
        ("\n[[check]\n", "gate.toml:2: not TOML"),
        ("a = " + "[" * 10**4, "nested too deeply"),
        (entry() + entry("b", colectors=2), "gate.toml:11: colectors: unknown key"),
        (entry() + entry("RACE"), "gate.toml:7: name: two entries"),
        (entry("../up"), "gate.toml:2: name: "),
        (entry(fix='"best"'), "gate.toml:6: fix: Input should be 'none'"),
        (entry(expect='"true"'), "gate.toml:6: expect: a verdict is one of"),
        (entry(expect='{ nome = "violated" }', **FIXES), "nome is no label of the matrix"),
        (entry(**{"matrix.fix": "[]"}), "gate.toml:6: fix: an axis is"),
        (entry(**{f"matrix.{n}": list(range(30)) for n in "abc"}), "at most 10,000 cells"),
        (entry(command='"outcomes"'), "gate.toml:4: jobs: outcomes has no such option"),
        (entry(property='"nope"'), "gate.toml:1: race: unknown property nope"),
        (entry(config='"missing"'), "missing"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_malformed_gate_file_is_bad_input(site, gate, text, message):
    site(text)
    run = gate()
    assert run.status == 2
    assert message in run.err


def test_the_default_file_may_have_crlf_and_a_byte_order_mark(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("gate").status == 2
    (tmp_path / "gate.toml").write_text(entry(), encoding="utf-8-sig", newline="\r\n")
    assert cli("gate").status == 0


def test_an_update_does_not_record_a_cut_search(site, gate):
    path = site(entry(max_states=5, expect='"holds"'))
    done = gate("--update")
    assert (done.status, "Not recorded: 1 unknown verdict" in done.out) == (3, True)
    assert "unknown" not in path.read_text()
