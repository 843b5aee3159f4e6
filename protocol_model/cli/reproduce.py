"""check-protocol reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from protocol_model.analyses.reproduce import TRIES, reproduce
from protocol_model.analyses.workers import exiting_on_sigterm
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import BugOption, Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption
from protocol_model.cli.progress import working
from protocol_model.errors import BadInput
from protocol_model.report.reproduce import OUTDATED, as_json, folder_of, show
from protocol_model.report.terminal import console


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="TRACE|SCENARIO", help="A .trace.json file, or a scenario of `outcomes`."
        ),
    ],
    condor: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="An HTCondor installation. Default: the one on PATH."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KNOB=VALUE",
            help="Change the real pool, and not the plan. Repeatable.",
        ),
    ] = None,
    prepare_only: Annotated[
        bool, typer.Option("--prepare-only", help="Write the files to --out, and start nothing.")
    ] = False,
    tries: Annotated[
        int, typer.Option(min=1, help="At most this many runs, where timing decides.")
    ] = TRIES,
    property_files: PropertiesOption = None,
    bugs: BugOption = None,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Play a trace or a scenario on real HTCondor daemons, in a private pool."""
    if prepare_only and not out:
        raise BadInput("--prepare-only needs --out DIR")
    # The pool ends whatever becomes of us; this way it has ended before we do.
    with exiting_on_sigterm(), working() as report:
        result = reproduce(
            source,
            condor,
            settings or (),
            prepare_only=prepare_only,
            tries=tries,
            property_files=property_files or (),
            bugs=bugs or (),
            progress=report,
        )
    with reports_first(out, lambda folder: folder_of(result, folder), *OUTDATED):
        if output is Format.JSON:
            print_json(as_json(result))
        else:
            show(result, console())
    raise typer.Exit(0 if result.is_prepared else {True: 0, False: 1, None: 3}[result.reproduced])
