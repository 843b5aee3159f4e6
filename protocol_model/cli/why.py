"""check-protocol why"""

from typing import Annotated

import typer

from protocol_model.analyses.why import Limits, why
from protocol_model.cli import options
from protocol_model.cli.delivery import print_json
from protocol_model.cli.options import Format
from protocol_model.cli.progress import working
from protocol_model.errors import BadInput
from protocol_model.report.terminal import console
from protocol_model.report.why import as_json, show
from protocol_model.site.options import SiteOptions


def command(
    job: Annotated[str, typer.Argument(metavar="JOB", help="Such as 2.0, or SCHEDD#2.0.")],
    snapshots: options.SnapshotOption = None,
    configs: options.ConfigOption = None,
    cm: options.CmOption = None,
    ep: options.EpOption = None,
    ap: options.ApOption = None,
    settings: options.SetOption = None,
    release: options.ReleaseOption = None,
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
    files = {"configs": configs, "cm": cm, "ep": ep, "ap": ap, "settings": settings}
    site = SiteOptions(release=release, **{key: given or () for key, given in files.items()})  # type: ignore[arg-type]
    with working() as progress:
        answer = why(job, snapshots, site, Limits(timeout=timeout, progress=progress))
    if output is Format.JSON:
        print_json(as_json(answer))
    else:
        show(answer, console())
    raise typer.Exit(answer.exit_status)
