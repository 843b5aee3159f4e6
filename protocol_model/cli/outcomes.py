"""check-protocol outcomes"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from protocol_model.analyses.outcomes import Limits, Prediction, Request, Review, review
from protocol_model.analyses.outcomes.turnover import turnover as simulate
from protocol_model.analyses.results import exit_status
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import (
    BugOption,
    Format,
    FormatOption,
    OutOption,
    SnapshotOption,
)
from protocol_model.cli.pool_options import takes_pool
from protocol_model.cli.progress import working
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import blaming
from protocol_model.inputs.scenario import load_scenario
from protocol_model.report import outcomes as text
from protocol_model.report import outcomes_json as as_json
from protocol_model.report.repeat import UsersFiles
from protocol_model.report.terminal import console
from protocol_model.site.options import SiteOptions
from protocol_model.site.snapshot import read_snapshot

LIMITS, MORE = "Limits of the search", "More questions"


@takes_pool("scenario", kind=SiteOptions)
def command(
    options: SiteOptions,
    file: Annotated[
        str | None,
        typer.Argument(metavar="SCENARIO", help="A scenario file, or a built-in one's name."),
    ] = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The same as the argument.")
    ] = None,
    snapshots: SnapshotOption = None,
    bugs: BugOption = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="CONFIG",
            help="Show what each group gains and loses, compared with this config. Repeatable.",
            rich_help_panel=MORE,
        ),
    ] = None,
    suggest: Annotated[
        bool,
        typer.Option(
            "--suggest",
            help="Find the fewest knobs that cure the violations.",
            rich_help_panel=MORE,
        ),
    ] = False,
    turnover: Annotated[
        bool,
        typer.Option(
            "--turnover", help="Simulate the long run, in which jobs end.", rich_help_panel=MORE
        ),
    ] = False,
    job_hours: Annotated[
        float,
        typer.Option(min=0.05, max=1000, help="A job's mean length in it.", rich_help_panel=MORE),
    ] = 1.0,
    seed: Annotated[int, typer.Option(help="Its seed.", rich_help_panel=MORE)] = 0,
    max_states: Annotated[
        int, typer.Option(min=1, help="States in one phase.", rich_help_panel=LIMITS)
    ] = Limits.max_states,
    max_branches: Annotated[
        int, typer.Option(min=1, help="Branches on ties, in all.", rich_help_panel=LIMITS)
    ] = Limits.max_branches,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Time, in all.", rich_help_panel=LIMITS)
    ] = Limits.timeout,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Predict every state that the queue can settle in, under group quotas and fair share."""
    if not ((name := file or scenario) or snapshots) or (file and scenario):
        raise BadInput("name one scenario: check-protocol outcomes SCENARIO.toml, or a --snapshot")
    if turnover and (against or suggest or out):
        raise BadInput(
            "--turnover is a simulation, and takes none of --against, --suggest and --out"
        )
    with working() as progress:
        snapshot = read_snapshot(snapshots, progress) if snapshots else None
    request = Request(load_scenario(name) if name else None, options, bugs or (), snapshot)
    if turnover:
        with working() as progress, blaming():
            found = simulate(request, Limits(timeout=timeout, progress=progress), job_hours, seed)
        if output is Format.JSON:
            print_json(as_json.of_turnover(found))
        else:
            text.show_turnover(found, console())
        raise typer.Exit(exit_status(found.results))
    with working() as progress:
        limits = Limits(max_states, max_branches, timeout, progress)
        reviewed = review(request, limits, against or (), suggest)
    present(reviewed, bugs or (), out, output)


def present(
    found: Prediction | Review, bugs: Sequence[object], out: Path | None, output: Format
) -> NoReturn:
    prediction, comparison, suggestions = Review(found) if isinstance(found, Prediction) else found

    def texts(folder: Path) -> dict[Path, str]:
        from protocol_model.report.outcomes_page import prediction_files  # Jinja loads slowly.

        return prediction_files(folder, prediction, UsersFiles(bugs))

    with reports_first(out, texts):
        if output is Format.JSON:
            fields = as_json.of_prediction(prediction)
            fields |= as_json.of_comparison(comparison) if comparison else {}
            fields |= as_json.of_suggestions(suggestions) if suggestions else {}
            print_json(fields)
        else:
            text.show(prediction, console())
            if comparison:
                text.show_comparison(comparison, console())
            if suggestions and prediction.blame:
                text.show_suggestions(suggestions, console())
    status = exit_status(prediction.results)
    raise typer.Exit(status or (3 if comparison and not comparison.is_exact else 0))
