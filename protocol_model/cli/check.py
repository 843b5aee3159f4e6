"""check-protocol check"""

import json
from typing import Annotated

import typer
from typer import Option

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.check.exact_cycle import by_exact_cycle
from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.results import exit_status
from protocol_model.cli.options import Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption, PropertyOption, takes_pool
from protocol_model.cli.progress import searching
from protocol_model.report.check import as_json, show
from protocol_model.report.terminal import console

SEARCH = "The search"


@takes_pool()
def command(
    pool: PoolOptions,
    properties: PropertyOption = None,
    property_files: PropertiesOption = None,
    engine: Annotated[
        Engine, Option(help="auto enumerates, and has Z3 confirm.", rich_help_panel=SEARCH)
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
        Option(min=1, metavar="N", help="Default: what fits in memory.", rich_help_panel=SEARCH),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="Default: none.", rich_help_panel=SEARCH),
    ] = None,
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
    )
    if prediction := by_exact_cycle(pool, options):
        from protocol_model.cli.outcomes import present

        present(prediction, out, output)
    with searching() as progress:
        checked = check(pool, options, progress)
    if output is Format.JSON:
        print(json.dumps(as_json(checked), indent=2))
    else:
        show(checked, console())
    if out:
        from protocol_model.analyses.counterexamples import of_verdicts
        from protocol_model.report.folder import write_reports  # Jinja takes a while to load.

        write_reports(out, of_verdicts(checked), checked.setup.remarks)
    raise typer.Exit(exit_status(checked.results))
