"""check-protocol audit"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from protocol_model.analyses.audit import audit, parse_duration
from protocol_model.analyses.pools import PoolOptions
from protocol_model.cli.options import Format, FormatOption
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
    output: FormatOption = Format.TEXT,
) -> None:
    """Tell whether a config lets a job be evicted, by what, and how soon."""
    pool = replace(pool, configs=[*(paths or ()), *pool.configs])
    if not (pool.configs or pool.settings or pool.scenario):
        raise BadInput("name a config: check-protocol audit /etc/condor/condor_config")
    required = None if require_runtime is None else parse_duration(require_runtime)
    result = audit(pool, submit, against or ())
    if output is Format.JSON:
        print(json.dumps(as_json(result, required), indent=2))
    else:
        show(result, console(), required)
    raise typer.Exit(result.exit_status(required))
