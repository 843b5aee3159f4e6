"""What `prove` prints and writes."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from rich.console import Console

from protocol_model.analyses.prove import Proved, describe
from protocol_model.analyses.results import Result
from protocol_model.report.verdicts import result_as_json, say, show_traces, show_verdicts

_LEMMAS = "Lemmas. Each is proved of every reachable state, and of every slot, job and so on:"


def as_json(proved: Proved) -> dict[str, Any]:
    lemmas = {name: each.lemmas for name, each in proved.certificates.items()}
    return {
        "notes": proved.remarks,
        "results": [
            result_as_json(result) | {"lemmas": lemmas.get(result.property, ())}
            for result in proved.results
        ],
    }


def show(proved: Proved, out: Console) -> None:
    common = describe(proved.setup)
    say(out, f"Scope: {common}.")
    for remark in proved.remarks:
        say(out, remark, "dim")
    show_traces(out, proved.results)
    used = (lemma for each in proved.certificates.values() for lemma in each.lemmas)
    numbers = {lemma: number for number, lemma in enumerate(dict.fromkeys(used), 1)}
    if numbers:
        out.print()
        say(out, _LEMMAS)
    for lemma, number in numbers.items():
        say(out, lemma, "", " " * 8, f"{number:4}. ")
    out.print()
    show_verdicts(out, [_citing(result, proved, numbers) for result in proved.results], common)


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


def write_obligations(proved: Proved, folder: Path) -> None:
    """`PROPERTY.proof/STEP.smt2`, in place of any that an earlier run left for these properties."""
    for result in proved.results:
        own = folder / f"{_file_name(result.property)}.proof"
        for stale in own.glob("*.smt2"):
            stale.unlink()
        certificate = proved.certificates.get(result.property)
        for number, obligation in enumerate(certificate.obligations if certificate else ()):
            own.mkdir(parents=True, exist_ok=True)
            step = _file_name(obligation.action.name) if obligation.action else "first-state"
            (own / f"{number:02}-{step}.smt2").write_text(obligation.text, "ascii")


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)
