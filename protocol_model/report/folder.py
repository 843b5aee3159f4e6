"""What `--out DIR` writes: four files for each violation, and an index of the verdicts."""

from collections.abc import Sequence
from pathlib import Path

from protocol_model.analyses.counterexamples import Finding, file_name
from protocol_model.report import markdown, page
from protocol_model.report.itf import as_itf
from protocol_model.report.repeat import UsersFiles
from protocol_model.traces.file import as_text


def reports(
    folder: Path,
    findings: Sequence[Finding],
    files: UsersFiles,
    notes: Sequence[str] = (),
    summary: str = "",
) -> dict[Path, str]:
    """`summary` is from `page.part`, and stands above the verdicts."""
    texts, stems = {}, {}
    for finding in findings:
        result, trace = finding.result, finding.result.trace
        if trace and finding.stored:
            stem = stems[result.property] = file_name(result.property)
            command = files.replay_command(folder, stem)
            texts[f"{stem}.trace.json"] = as_text(finding.stored)
            texts[f"{stem}.itf.json"] = as_itf(result, trace)
            texts[f"{stem}.md"] = markdown.report(result, trace, command)
            texts[f"{stem}.html"] = page.report(result, trace, command)
    results = [finding.result for finding in findings]
    texts["index.md"] = markdown.index(results, stems, notes)
    texts["index.html"] = page.index(results, stems, notes, summary)
    return {folder / name: text for name, text in texts.items()}
