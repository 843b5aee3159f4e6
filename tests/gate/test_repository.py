"""What the gate keeps in this repository is whole and fresh. `gate --update` mends it."""

import pytest

from protocol_model.allocation.bugs import BUGS as ALLOCATION_BUGS
from protocol_model.analyses.gate.file import read_gate
from protocol_model.analyses.gate.running import TRACE, traces_of
from protocol_model.analyses.replay import replay
from protocol_model.inputs.scenario import builtin_scenarios
from protocol_model.protocol.bugs import BUGS
from protocol_model.report import markdown
from protocol_model.repository.update import derived
from protocol_model.traces.file import read_trace

from .conftest import ROOT


@pytest.fixture(scope="module")
def ours():
    return read_gate(ROOT / "gate.toml")


@pytest.fixture(scope="module")
def traces(ours):
    return {
        path: case for each in ours.entries.values() for path, case in traces_of(ours, each).items()
    }


def test_the_index_and_the_figures_in_the_documents_are_fresh(ours):
    texts = derived(ours)
    assert {path: path.read_text() for path in texts} == texts
    assert "sequenceDiagram" in texts[ROOT / "README.md"]


def test_each_committed_report_tells_its_trace(traces):
    for path in traces:
        stem, finding = path.name.removesuffix(TRACE), replay(path).finding
        fresh = markdown.report(
            finding.result, finding.result.trace, f"check-protocol replay {stem}.trace.json"
        )
        committed = path.with_name(f"{stem}.md").read_text()
        assert committed.partition("## Scope")[0] == fresh.partition("## Scope")[0], path


def test_every_past_bug_has_a_counterexample_that_holds_without_it(ours, traces):
    assert {bug for path in traces for bug in read_trace(path).bugs} == {*BUGS, *ALLOCATION_BUGS}
    for path, case in traces.items():
        if case.options.bugs:
            (without,) = (c for c in ours.entries[case.entry].cases if not c.options.bugs)
            assert without.expects(read_trace(path).property) in ("holds", "vacuous")


def test_every_question_about_retirement_is_gated(ours):
    gated = {case.options.scenario for each in ours.entries.values() for case in each.cases}
    assert {name for name in builtin_scenarios() if name.startswith("retirement-")} <= gated
