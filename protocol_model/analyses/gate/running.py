"""Turns a gate file into tasks, and their results into a verdict on the whole."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from protocol_model.analyses.counterexamples import Finding, file_name
from protocol_model.analyses.gate.cases import files_behind, replay_problem, run_case
from protocol_model.analyses.gate.comparison import GateRun, Replayed, compare
from protocol_model.analyses.gate.file import Case, Entry, Gate, read_gate
from protocol_model.analyses.gate.options import Options
from protocol_model.analyses.workers import Task, run_locally, run_on_cluster
from protocol_model.errors import BadInput

TRACE = ".trace.json"


def gate(
    path: Path = Path("gate.toml"),
    *,
    only: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    for_update: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> GateRun:
    """Writes nothing. `for_update` passes over what an update replaces: traces and stray labels."""
    read = read_gate(path)
    entries = _selected(read, only)
    for entry in entries:
        if entry.strays and not for_update:
            cause = f"expect: {entry.strays[0]} is no label of the matrix; --update drops it"
            raise BadInput(cause, path, entry.line)
    cases = [(case, entry.line) for entry in entries for case in entry.cases]
    traces = {} if for_update else _committed(read, only)
    tasks = []
    for case, line in cases:
        behind = files_behind(case.options) if scheduler else []
        tasks.append(Task(partial(_run, case, path, line), [*case.options.files, *behind]))
    for trace, options in traces.items():
        work = partial(replay_problem, trace.absolute(), options)
        tasks.append(Task(work, [trace.absolute(), *options.files]))
    run = partial(run_on_cluster, scheduler) if scheduler else partial(run_locally, workers)
    results = run(tasks, lambda done: progress(done, len(tasks)))
    found = zip(cases, results[: len(cases)], strict=True)
    return GateRun(
        read,
        [each for (case, _), findings in found for each in compare(case, findings)],
        list(map(Replayed, traces, results[len(cases) :])),
    )


def stem_of(case: Case, name: str) -> str:
    """Begins the names of the files about a violation, in the folder of its entry."""
    return _prefix(case) + file_name(name)


def _prefix(case: Case) -> str:
    return "".join(f"{file_name(label.replace(' ', '-'))}." for label in case.labels)


def traces_of(read: Gate, entry: Entry) -> dict[Path, Case]:
    """The entry's committed traces, each with the cell that it is named after."""
    cases = sorted(entry.cases, key=lambda case: -len(_prefix(case)))
    return {
        path: next((case for case in cases if path.name.startswith(_prefix(case))), cases[0])
        for path in sorted((read.counterexamples / entry.heading.name).glob(f"*{TRACE}"))
    }


def _selected(read: Gate, only: Sequence[str]) -> list[Entry]:
    if unknown := [name for name in only if name not in read.entries]:
        raise BadInput(f"no entry is named {unknown[0]}", read.path)
    return [entry for name, entry in read.entries.items() if name in only or not only]


def _committed(read: Gate, only: Sequence[str]) -> Mapping[Path, Options]:
    """Traces that belong to no entry are replayed too, with no file of the user's."""
    everything = [] if only else sorted(read.counterexamples.rglob(f"*{TRACE}"))
    traces = dict.fromkeys(everything, Options.model_validate({}))
    for entry in _selected(read, only):
        traces |= {path: case.options for path, case in traces_of(read, entry).items()}
    return traces


def _run(case: Case, path: Path, line: int | None) -> list[Finding]:
    try:
        return run_case(case.options)
    except BadInput as error:
        raise BadInput(f"{case.title}: {error}", path, line) from None
