"""check-protocol gate"""

import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from protocol_model.analyses.gate import GateRun, gate
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import Format, FormatOption, OutOption
from protocol_model.report.gate import ci_files, terminal
from protocol_model.report.terminal import console
from protocol_model.repository import update

_SECONDS_BETWEEN_LINES = 10


def command(
    file: Annotated[Path, typer.Argument(metavar="[FILE]")] = Path("gate.toml"),
    rewrite: Annotated[
        bool, Option("--update", help="Rewrite the expectations and counterexamples, for review.")
    ] = False,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this entry. Repeatable.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    summary: Annotated[
        Path | None, Option(metavar="FILE", help="Write a summary in Markdown.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, max=256, metavar="N", help="Default: all cores.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Run the checks that FILE lists, and compare each verdict with the one expected there."""
    run = _with_progress(file, only or [], workers, scheduler, rewrite)
    changed = update.update(run) if rewrite else None
    texts = {junit: ci_files.junit(run)} if junit else {}
    texts |= {summary: ci_files.summary(run)} if summary else {}
    with reports_first(out, lambda folder: ci_files.folder(run, folder), named=texts):
        if output is Format.JSON:
            print_json(terminal.as_json(run, changed))
        else:
            terminal.show(run, changed, console())
    if rewrite:
        raise typer.Exit(3 if run.undecided else 0)
    raise typer.Exit(0 if run.passed else 1)


def _with_progress(
    file: Path, only: list[str], workers: int | None, scheduler: str | None, rewrite: bool
) -> GateRun:
    errors = console(stderr=True)
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def progress(done: int, total: int) -> None:
        nonlocal due
        text = f"{done} of {total} runs done" if done else f"Waiting for workers to do {total} runs"
        status.update(text)
        if not errors.is_terminal and (not done or time.monotonic() > due):
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            errors.print(text)

    with errors.status("Checking") as status:
        return gate(
            file,
            only=only,
            workers=workers,
            scheduler=scheduler,
            for_update=rewrite,
            progress=progress,
        )
