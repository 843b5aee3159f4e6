"""check-protocol audit"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from protocol_model.analyses.audit import audit, parse_duration
from protocol_model.analyses.pools import PoolOptions
from protocol_model.cli.delivery import print_json
from protocol_model.cli.options import Format, FormatOption, SnapshotOption
from protocol_model.cli.pool_options import takes_pool
from protocol_model.errors import BadInput
from protocol_model.report.audit import as_json, show
from protocol_model.report.terminal import console


@takes_pool("startds", "slots", "jobs", "schedds", "in_flight", "features")
def command(
    pool: PoolOptions,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="CONFIG...", help="Files, config.d directories or -dump output."),
    ] = None,
    snapshots: SnapshotOption = None,
    submit: Annotated[
        Path | None, Option(metavar="FILE", help="Audit this submit file's jobs, not just any job.")
    ] = None,
    require_runtime: Annotated[
        str | None,
        Option(metavar="DURATION", help="Fail unless jobs are sure to run this long: 39600, 11h."),
    ] = None,
    against: Annotated[
        list[Path] | None,
        Option(metavar="CONFIG", help="Fail unless this config allows the same. Repeatable."),
    ] = None,
    well_behaved: Annotated[
        bool, Option("--well-behaved", help="Only jobs that stay within what they requested.")
    ] = False,
    assume: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help="Only the slots (MY) and jobs (TARGET) that meet this."),
    ] = None,
    suggest: Annotated[
        bool, Option("--suggest", help="Find changes of knobs that meet --require-runtime.")
    ] = False,
    output: FormatOption = Format.TEXT,
) -> None:
    """Tell whether a config lets a job be evicted, by what, and how soon."""
    pool = replace(pool, configs=[*(paths or ()), *pool.configs])
    required = None if require_runtime is None else parse_duration(require_runtime)
    if suggest and required is None:
        raise BadInput("--suggest needs a run time to meet: add --require-runtime 11h")
    result = audit(
        pool,
        submit,
        against or (),
        well_behaved=well_behaved,
        assume=assume or (),
        suggest_for=required if suggest else None,
        snapshots=snapshots or (),
    )
    if output is Format.JSON:
        print_json(as_json(result, required))
    else:
        show(result, console(), required)
    raise typer.Exit(result.exit_status(required))
