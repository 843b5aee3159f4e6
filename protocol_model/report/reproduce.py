"""The verdict of `reproduce`, and its folder for a bug report."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from protocol_model.analyses.reproduce import Reproduction
from protocol_model.report.escaping import markdown
from protocol_model.report.markdown import document
from protocol_model.report.terminal import plain
from protocol_model.wording import counted

OUTDATED = ("*.conf", "*.sub", "logs/*Log")
_HEADINGS = {True: "Reproduced", False: "Not reproduced", None: "No verdict"}


def as_json(result: Reproduction) -> dict[str, object]:
    return {
        "reproduced": result.reproduced,
        "reason": result.judgement.reason,
        "left_at": result.judgement.left_at,
        "evidence": result.judgement.evidence,
        "runs": result.runs,
        "version": result.version,
        "needs": result.needs,
        "notes": result.notes,
    }


def show(result: Reproduction, console: Console) -> None:
    for line in (f"{_heading(result)}.", *_remarks(result)):
        console.print(plain(line))
    for line in result.judgement.evidence:
        console.print(plain(f"  {line}"))


def folder_of(result: Reproduction, folder: Path) -> dict[Path, str]:
    parts = [f"# {_heading(result)}", *map(markdown, _remarks(result))]
    parts.append("\n".join(f"- {markdown(line)}" for line in result.judgement.evidence))
    if result.steps:
        parts += ["## The plan", "\n".join(f"- {markdown(step)}" for step in result.steps)]
    texts = {"index.md": document(filter(None, parts)), **result.files}
    return {folder / name: text for name, text in texts.items()}


def _heading(result: Reproduction) -> str:
    if result.is_prepared:
        return "Prepared"
    ran = f" on HTCondor {result.version}, in {counted(result.runs, 'run')}" * bool(result.runs)
    return _HEADINGS[result.reproduced] + ran


def _remarks(result: Reproduction) -> Iterator[str]:
    yield result.judgement.reason
    if result.needs and result.needs not in result.judgement.reason:
        yield f"It needs {result.needs}."
    yield from result.notes
