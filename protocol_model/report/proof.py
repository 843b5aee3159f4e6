"""What `prove` prints and writes."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from rich.console import Console

from protocol_model.analyses.counterexamples import file_name, of_verdicts
from protocol_model.analyses.prove import Proved
from protocol_model.analyses.results import Result
from protocol_model.analyses.scope import describe_any_size
from protocol_model.engines.proof.obligations import Obligation
from protocol_model.report.repeat import UsersFiles
from protocol_model.report.verdicts import (
    result_as_json,
    say,
    show_scope,
    show_traces,
    show_verdicts,
)

_LEMMAS = "Lemmas. Each is proved of every reachable state, and of every slot, job and so on:"


def as_json(proved: Proved) -> dict[str, Any]:
    lemmas = {name: each.lemmas for name, each in proved.certificates.items()}
    return {
        "notes": proved.warnings,
        "results": [
            result_as_json(result) | {"lemmas": lemmas.get(result.property, ())}
            for result in proved.results
        ],
    }


def show(proved: Proved, out: Console, all_traces: bool = False) -> None:
    common = describe_any_size(proved.setup)
    used = (lemma for each in proved.certificates.values() for lemma in each.lemmas)
    numbers = {lemma: number for number, lemma in enumerate(dict.fromkeys(used), 1)}
    show_verdicts(out, [_citing(result, proved, numbers) for result in proved.results], common)
    show_scope(out, common, proved.warnings)
    show_traces(out, proved.results, all_traces)
    if numbers:
        out.print()
        say(out, _LEMMAS)
    for lemma, number in numbers.items():
        say(out, lemma, "", " " * 8, f"{number:4}. ")


def _citing(result: Result, proved: Proved, numbers: dict[str, int]) -> Result:
    certificate = proved.certificates.get(result.property)
    if not certificate or not certificate.lemmas:
        return result
    cited = _ranges(numbers[lemma] for lemma in certificate.lemmas)
    return replace(result, notes=(*result.notes, f"Lemmas: {cited}."))


def _ranges(numbers: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    lists = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in lists)


def proof_files(proved: Proved, folder: Path, files: UsersFiles) -> dict[Path, str]:
    """What `check` writes, and each obligation as `PROPERTY.proof/NN-STEP.smt2`."""
    from protocol_model.report.folder import reports  # Jinja takes a while to load.

    folders = {r.property: folder / f"{file_name(r.property)}.proof" for r in proved.results}
    texts = {
        folders[name] / f"{number:02}-{_step_name(obligation)}.smt2": obligation.text
        for name, certificate in proved.certificates.items()
        for number, obligation in enumerate(certificate.obligations)
    }
    return texts | reports(folder, of_verdicts(proved), files, proved.warnings)


def _step_name(obligation: Obligation) -> str:
    return file_name(obligation.action.name) if obligation.action is not None else "first-state"
