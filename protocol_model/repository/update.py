"""`gate --update`: rewrites the expectations, the counterexamples, and what is made from them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from protocol_model.analyses.gate import GateRun
from protocol_model.analyses.gate.file import Gate, read_gate
from protocol_model.analyses.gate.running import TRACE, stem_of
from protocol_model.errors import BadInput
from protocol_model.inputs.documents import read_text
from protocol_model.report import markdown
from protocol_model.report.files import write_files
from protocol_model.report.repeat import UsersFiles
from protocol_model.repository import catalogue
from protocol_model.repository.expectations import rewritten
from protocol_model.repository.figures import refreshed
from protocol_model.traces.file import as_text


def update(run: GateRun) -> list[Path]:
    """Returns the files that it has written or removed."""
    texts = dict(_counterexamples(run))
    undecided = {(each.case.entry, stem_of(each.case, each.name)) for each in run.undecided}
    stale = [
        path
        for path in _written_before(run)
        if path not in texts
        and (path.parent.name, path.name.removesuffix(TRACE).removesuffix(".md")) not in undecided
    ]
    written = _write_changed({run.gate.path: rewritten(run), **texts})
    for path in stale:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    return [*written, *stale, *_write_changed(derived(read_gate(run.gate.path)))]


def derived(gate: Gate) -> dict[Path, str]:
    """The index and the documents, as the gate file and its committed traces make them."""
    texts = {path: refreshed(gate, path) for path in gate.documents}
    index = gate.counterexamples / catalogue.NAME
    if index.exists() or any(gate.counterexamples.glob(f"*/*{TRACE}")):
        texts[index] = catalogue.index(gate)
    return texts


def _counterexamples(run: GateRun) -> Iterator[tuple[Path, str]]:
    for each in run.comparisons:
        finding, case = each.finding, each.case
        is_kept = run.gate.entries[case.entry].heading.keep_traces
        if is_kept and finding and finding.stored and finding.result.trace:
            folder, stem = run.gate.counterexamples / case.entry, stem_of(case, each.name)
            yield folder / f"{stem}{TRACE}", as_text(finding.stored)
            files = UsersFiles(case.options.bugs, case.options.property_files)
            command = files.replay_command(folder, stem)
            report = markdown.report(finding.result, finding.result.trace, command)
            yield folder / f"{stem}.md", report


def _written_before(run: GateRun) -> list[Path]:
    """Only what the last index lists is ours to remove, for entries that ran or are gone."""
    gate, index = run.gate, run.gate.counterexamples / catalogue.NAME
    if not index.exists():
        return []
    text = read_text(index)
    if not text.startswith(catalogue.signature(gate)):
        cause = f'it was not made from {gate.path.name}; give that counterexamples = "A-FOLDER"'
        raise BadInput(cause, index)
    skipped = gate.entries.keys() - run.by_entry.keys()
    links = re.findall(r"(?<!\\)\]\((\w[\w.+-]*)/(\w[\w.+-]*)\)", text)
    paths = [gate.counterexamples / entry / name for entry, name in links if entry not in skipped]
    return [path for path in dict.fromkeys(paths) if path.is_file()]


def _write_changed(texts: Mapping[Path, str]) -> list[Path]:
    changed = {p: text for p, text in texts.items() if not p.is_file() or read_text(p) != text}
    write_files(changed)
    return list(changed)
