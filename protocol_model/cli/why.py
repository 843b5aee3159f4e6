"""check-protocol why"""

from typing import Annotated

import typer

from protocol_model.analyses.why import Limits, why
from protocol_model.cli import options
from protocol_model.cli.delivery import print_json
from protocol_model.cli.options import Format
from protocol_model.cli.pool_options import takes_pool
from protocol_model.cli.progress import working
from protocol_model.errors import BadInput
from protocol_model.report.terminal import console
from protocol_model.report.why import as_json, show
from protocol_model.site.options import SiteOptions


@takes_pool("scenario", kind=SiteOptions)
def command(
    site: SiteOptions,
    job: Annotated[str, typer.Argument(metavar="JOB", help="Such as 2.0, or SCHEDD#2.0.")],
    snapshots: options.SnapshotOption = None,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Time, in all.")
    ] = Limits.timeout,
    output: options.FormatOption = Format.TEXT,
) -> None:
    """Tell whether a job of a live pool will start, and if not, why and what would let it."""
    if not snapshots:
        raise BadInput(
            "give the pool's ads with --snapshot; `check-protocol snapshot` collects them"
        )
    with working() as progress:
        answer = why(job, snapshots, site, Limits(timeout=timeout, progress=progress))
    if output is Format.JSON:
        print_json(as_json(answer))
    else:
        show(answer, console())
    raise typer.Exit(answer.exit_status)
