"""check-protocol outcomes"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from protocol_model.analyses.outcomes import Limits, Prediction, outcomes
from protocol_model.analyses.results import exit_status
from protocol_model.cli.options import (
    BugOption,
    ConfigOption,
    Format,
    FormatOption,
    OutOption,
    ReleaseOption,
    SetOption,
)
from protocol_model.errors import BadInput
from protocol_model.inputs.scenario import load_scenario
from protocol_model.report.outcomes import as_json, show
from protocol_model.report.terminal import console

LIMITS = "Limits of the search"


def command(
    file: Annotated[
        str | None,
        typer.Argument(metavar="SCENARIO", help="A scenario file, or a built-in one's name."),
    ] = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The same as the argument.")
    ] = None,
    release: ReleaseOption = None,
    configs: ConfigOption = None,
    settings: SetOption = None,
    bugs: BugOption = None,
    max_states: Annotated[
        int, typer.Option(min=1, help="States in one phase.", rich_help_panel=LIMITS)
    ] = Limits.max_states,
    max_branches: Annotated[
        int, typer.Option(min=1, help="Branches on ties, in all.", rich_help_panel=LIMITS)
    ] = Limits.max_branches,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Time.", rich_help_panel=LIMITS)
    ] = Limits.timeout,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Predict every state that the queue can settle in, under group quotas and fair share."""
    if not (name := file or scenario) or (file and scenario):
        raise BadInput("name one scenario: check-protocol outcomes SCENARIO.toml")
    limits = Limits(max_states, max_branches, timeout)
    prediction = outcomes(
        load_scenario(name), release, configs or (), settings or (), bugs or (), limits
    )
    present(prediction, bugs or (), out, output)


def present(
    prediction: Prediction, bugs: Sequence[str], out: Path | None, output: Format
) -> NoReturn:
    if output is Format.JSON:
        print(json.dumps(as_json(prediction), indent=2))
    else:
        show(prediction, console())
    if out:
        from protocol_model.analyses.counterexamples import of_prediction
        from protocol_model.report.folder import write_reports  # Jinja takes a while to load.

        write_reports(out, of_prediction(prediction, bugs), prediction.notes)
    raise typer.Exit(exit_status(prediction.results))
