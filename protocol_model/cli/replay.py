"""check-protocol replay"""

from pathlib import Path
from typing import Annotated

import typer

from protocol_model.analyses.replay import replay
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import POOL, BugOption, Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption
from protocol_model.protocol.pool import Fix
from protocol_model.report.repeat import UsersFiles
from protocol_model.report.replay import as_json, show
from protocol_model.report.terminal import console


def command(
    trace: Annotated[Path, typer.Argument(metavar="TRACE", help="A .trace.json file.")],
    property_files: PropertiesOption = None,
    bugs: BugOption = None,
    fix: Annotated[
        Fix | None, typer.Option(help="In place of the trace's own.", rich_help_panel=POOL)
    ] = None,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Run a stored trace against the model, and see that it still ends in its violation."""
    replayed = replay(trace, property_files or (), bugs or (), fix)

    def texts(folder: Path) -> dict[Path, str]:
        from protocol_model.report.folder import reports  # Jinja takes a while to load.

        return reports(folder, [replayed.finding], UsersFiles(bugs or (), property_files or ()))

    with reports_first(None if replayed.problem else out, texts):
        if output is Format.JSON:
            print_json(as_json(replayed))
        else:
            show(replayed, console())
    raise typer.Exit(3 if replayed.is_cut else 1 if replayed.problem else 0)
