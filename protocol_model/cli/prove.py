"""check-protocol prove"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.prove import ProveOptions, prove
from protocol_model.analyses.results import exit_status
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import AllTracesOption, Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption, PropertyOption, takes_pool
from protocol_model.report.proof import as_json, proof_files, show
from protocol_model.report.repeat import UsersFiles
from protocol_model.report.terminal import console, plain

PROOF = "The proof"


@takes_pool()
def command(
    pool: PoolOptions,
    properties: PropertyOption = None,
    property_files: PropertiesOption = None,
    lemma_files: Annotated[
        list[Path] | None,
        Option(
            "--lemmas",
            metavar="FILE",
            help="A Python file of situations that never arise. Repeatable.",
            rich_help_panel=PROOF,
        ),
    ] = None,
    seed: Annotated[
        int,
        Option(min=0, max=2**31, metavar="N", help="For the search and Z3.", rich_help_panel=PROOF),
    ] = 0,
    timeout: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Default: none.", rich_help_panel=PROOF)
    ] = None,
    all_traces: AllTracesOption = False,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Settle each safety property for every number of slots, jobs and schedds."""
    options = ProveOptions(properties or (), property_files or (), lemma_files or (), seed, timeout)
    errors = console(stderr=True)
    with errors.status("Reading the model") as status:
        tell = status.update if errors.is_terminal else errors.print
        proved = prove(pool, options, lambda doing: tell(plain(doing)))
    files = UsersFiles(pool.bugs, options.property_files)
    with reports_first(out, lambda folder: proof_files(proved, folder, files), "*.proof/*.smt2"):
        if output is Format.JSON:
            print_json(as_json(proved))
        else:
            show(proved, console(), all_traces)
    raise typer.Exit(exit_status(proved.results))
