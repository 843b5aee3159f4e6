"""check-protocol check"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.results import exit_status
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import AllTracesOption, Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption, PropertyOption, takes_pool
from protocol_model.cli.progress import working
from protocol_model.report.check import as_json, show
from protocol_model.report.repeat import UsersFiles
from protocol_model.report.terminal import console

SEARCH = "The search"


@takes_pool()
def command(
    pool: PoolOptions,
    properties: PropertyOption = None,
    property_files: PropertiesOption = None,
    engine: Annotated[
        Engine, Option(help="auto uses them all.", rich_help_panel=SEARCH)
    ] = Engine.AUTO,
    depth: Annotated[
        int | None, Option(min=1, max=1000, metavar="K", help="For Z3.", rich_help_panel=SEARCH)
    ] = None,
    no_reduction: Annotated[
        bool, Option("--no-reduction", help="Store every state.", rich_help_panel=SEARCH)
    ] = False,
    workers: Annotated[
        int | None,
        Option(min=1, max=256, metavar="N", help="Default: all cores.", rich_help_panel=SEARCH),
    ] = None,
    max_states: Annotated[
        int | None,
        Option(min=1, metavar="N", help="To enumerate.", rich_help_panel=SEARCH),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="Default: none.", rich_help_panel=SEARCH),
    ] = None,
    seed: Annotated[
        int,
        Option(min=0, max=2**31, metavar="N", help="For runs and proofs.", rich_help_panel=SEARCH),
    ] = 0,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Spread the work over Dask.", rich_help_panel=SEARCH),
    ] = None,
    all_traces: AllTracesOption = False,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Explore every interleaving of a pool, and give a verdict on each property."""
    options = CheckOptions(
        properties or (),
        property_files or (),
        engine,
        depth,
        not no_reduction,
        workers,
        max_states,
        timeout,
        seed=seed,
        scheduler=scheduler,
    )
    with working() as tell:
        checked = check(
            pool, options, lambda states, depth: tell(f"states: {states:,}, depth: {depth}"), tell
        )
    if checked.prediction:
        from protocol_model.cli.outcomes import present

        present(checked.prediction, pool.bugs, out, output)

    def texts(folder: Path) -> dict[Path, str]:
        from protocol_model.analyses.counterexamples import of_verdicts
        from protocol_model.report.folder import reports  # Jinja takes a while to load.

        files = UsersFiles(pool.bugs, options.property_files)
        return reports(folder, of_verdicts(checked), files, checked.setup.warnings)

    with reports_first(out, texts):
        if output is Format.JSON:
            print_json(as_json(checked))
        else:
            show(checked, console(), all_traces)
    raise typer.Exit(exit_status(checked.results))
