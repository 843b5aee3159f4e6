"""check-protocol explain"""

import gc
import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import DownloadColumn, Progress

from protocol_model.analyses.explain import explain, only, without_garbage_collection
from protocol_model.analyses.pools import load_variants
from protocol_model.cli.delivery import reports_first
from protocol_model.cli.options import (
    POOL,
    ApOption,
    BugOption,
    CmOption,
    ConfigOption,
    EpOption,
    Format,
    FormatOption,
    OutOption,
    SetOption,
)
from protocol_model.errors import BadInput
from protocol_model.report.explain_json import as_json
from protocol_model.report.explain_terminal import show
from protocol_model.report.terminal import console


def command(
    logs: Annotated[
        list[Path],
        typer.Argument(
            metavar="LOG...",
            readable=False,  # One that is not does not cost the answer from the others.
            help="Jobs' event logs, the daemons' logs, or the output of condor_history -long.",
        ),
    ],
    job: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this job, or cluster.")
    ] = None,
    slot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this slot and its dynamic slots.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="NAME", help="The machine, if its StartLog does not say.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Print the first N entries. Default: one of each kind."
        ),
    ] = None,
    release: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION", help="Default: the banner's, or any that fits.", rich_help_panel=POOL
        ),
    ] = None,
    configs: ConfigOption = None,
    settings: SetOption = None,
    ep: EpOption = None,
    cm: CmOption = None,
    ap: ApOption = None,
    bugs: BugOption = None,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Say why jobs were evicted, held or restarted, and hold StartLogs to the model."""
    if job is not None and not re.fullmatch(r"\d{1,20}(\.\d{1,20}){0,2}", job):
        raise BadInput(f"--job takes an id such as 46.0, or a cluster such as 46, not {job!r}")
    errors = console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    bar = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    with without_garbage_collection(), bar:
        files = filter(os.path.isfile, logs)  # Path.is_file raises on a locked folder.
        task = bar.add_task("Reading", total=sum(path.stat().st_size for path in files))
        whole = explain(
            logs,
            release,
            configs or (),
            settings or (),
            ep=ep or (),
            cm=cm or (),
            ap=ap or (),
            variants=load_variants(bugs or ())[0],
            host=host,
            timelines=out is not None,
            progress=lambda read: None if bar.disable else bar.advance(task, read),
        )
        # In a frozen cycle the runs are never searched for garbage, nor freed one by one at exit.
        cycle: list[object] = [whole]
        cycle.append(cycle)
        gc.freeze()
    explanation = only(whole, job, slot)

    def page(folder: Path) -> dict[Path, str]:
        from protocol_model.report.explain_html import FILE_NAME, as_html  # Jinja2 is slow to load.

        return {folder / FILE_NAME: as_html(explanation)}

    with reports_first(out, page):
        if output is Format.JSON:
            sys.stdout.writelines(as_json(explanation))
        else:
            show(explanation, console(), limit)
    if not explanation.conforms:
        raise typer.Exit(1)
    unnamed = explanation.filter and explanation.filter.unnamed
    may_hide = explanation.unread_may_hide or explanation.out_of_touch or unnamed
    raise typer.Exit(3 if may_hide and not explanation.evictions else 0)
