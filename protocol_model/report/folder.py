"""What `--out DIR` writes: four files for each violation, and an index of the verdicts."""

from collections.abc import Sequence
from pathlib import Path

from protocol_model.analyses.counterexamples import Finding, file_name
from protocol_model.report import markdown, page
from protocol_model.report.files import write_files
from protocol_model.report.itf import as_itf
from protocol_model.traces.file import as_text


def write_reports(folder: Path, findings: Sequence[Finding], notes: Sequence[str] = ()) -> None:
    write_files(reports(folder, findings, notes))


def add_report(folder: Path, finding: Finding) -> None:
    """An index that is there already may have more verdicts than this one, so it stays."""
    texts = reports(folder, [finding]).items()
    write_files({p: text for p, text in texts if p.stem != "index" or not p.exists()})


def reports(
    folder: Path, findings: Sequence[Finding], notes: Sequence[str] = (), summary: str = ""
) -> dict[Path, str]:
    """`summary` is from `page.part`, and stands above the verdicts."""
    texts, stems = {}, {}
    for finding in findings:
        result, trace = finding.result, finding.result.trace
        if trace and finding.stored:
            stem = stems[result.property] = file_name(result.property)
            texts[f"{stem}.trace.json"] = as_text(finding.stored)
            texts[f"{stem}.itf.json"] = as_itf(result, trace)
            texts[f"{stem}.md"] = markdown.report(result, trace, stem)
            texts[f"{stem}.html"] = page.report(result, trace, stem)
    results = [finding.result for finding in findings]
    texts["index.md"] = markdown.index(results, stems, notes)
    texts["index.html"] = page.index(results, stems, notes, summary)
    return {folder / name: text for name, text in texts.items()}
