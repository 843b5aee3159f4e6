"""The gate's verdict for CI: JUnit XML, a Markdown summary, and reports on new violations."""

from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from junitparser import Failure, JUnitXml, TestCase, TestSuite

from protocol_model.analyses.counterexamples import Finding
from protocol_model.analyses.gate import Comparison, GateRun
from protocol_model.analyses.gate.running import stem_of
from protocol_model.report.escaping import markdown, printable
from protocol_model.report.folder import reports
from protocol_model.report.gate.terminal import explanation, headline, surprise
from protocol_model.report.markdown import document, table
from protocol_model.report.mermaid import diagram
from protocol_model.report.repeat import UsersFiles

MAX_DIAGRAMS = 5


def folder(run: GateRun, out: Path) -> dict[Path, str]:
    """A cell with a new violation gets a folder like that of `check --out`."""
    cells: dict[Path, list[Finding]] = {}
    files: dict[Path, UsersFiles] = {}
    for each in run.surprises:
        if each.finding and each.finding.stored:
            place = out / each.case.entry / stem_of(each.case, "reports")
            cells.setdefault(place, []).append(each.finding)
            files[place] = UsersFiles(each.case.options.bugs, each.case.options.property_files)
    texts = {out / "summary.md": summary(run), out / "junit.xml": junit(run)}
    for place, findings in cells.items():
        texts |= reports(place, findings, files[place])
    return texts


def junit(run: GateRun) -> str:
    """A suite for each entry, and a test for each verdict. It has no times, which would vary."""
    suites = {entry: list(map(_verdict_test, each)) for entry, each in run.by_entry.items()}
    if run.replays:
        suites["committed counterexamples"] = [
            _test("counterexamples", str(each.path), each.problem) for each in run.replays
        ]
    xml = JUnitXml("check-protocol gate")
    for name, tests in suites.items():
        suite = TestSuite(name)
        suite.add_testcases(tests)
        xml.add_testsuite(suite)
    xml.update_statistics()  # type: ignore[no-untyped-call]
    xml.write(file := BytesIO(), pretty=True)
    return file.getvalue().decode()


def _verdict_test(each: Comparison) -> TestCase:
    name = ", ".join([*each.case.labels, each.name])
    if not each.problem:
        return _test(each.case.entry, name, None)
    trace = each.finding and each.finding.result.trace
    steps = [f"{n}. {s.actor}: {s.text}" for n, s in enumerate(trace.steps if trace else (), 1)]
    details = "\n".join([*steps, *explanation(each)])
    return _test(each.case.entry, name, f"{each.problem}: {surprise(each)}", details)


def _test(suite: str, name: str, problem: str | None, details: str = "") -> TestCase:
    test = TestCase(printable(name), suite)
    if problem:
        failure = Failure(printable(problem))
        failure.text = printable(details or problem)
        test.result = [failure]
    return test


def summary(run: GateRun) -> str:
    problems = [
        [
            f"**{each.problem}**",
            markdown(surprise(each)),
            "<br>".join(map(markdown, explanation(each))),
        ]
        for each in run.surprises
    ]
    problems += [
        ["**no longer replays**", markdown(each.path), markdown(each.problem)]
        for each in run.broken_traces
    ]
    return document(
        [
            f"## {headline(run)}",
            table(["Problem", "Where", "Why"], problems) if problems else "",
            *list(_diagrams(run))[:MAX_DIAGRAMS],
            "<details><summary>All entries</summary>",
            table(["Entry", "Verdicts", "As expected"], _totals(run)),
            "</details>",
        ]
    )


def _diagrams(run: GateRun) -> Iterator[str]:
    for each in run.surprises:
        if each.finding and (trace := each.finding.result.trace):
            title, scope = f"{each.case.title}: {each.name}", each.finding.result.scope
            yield f"### {markdown(title)}\n\n{diagram(trace)}\n\n{markdown(scope)}"


def _totals(run: GateRun) -> Iterator[list[str]]:
    for entry, comparisons in run.by_entry.items():
        verdicts = Counter(each.verdict for each in comparisons if each.verdict)
        totals = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.items())
        yield [markdown(entry), totals, "**no**" if any(c.problem for c in comparisons) else "yes"]
