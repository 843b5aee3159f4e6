"""check-protocol simulate"""

import random
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from typer import Option

from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.simulate import SimulateOptions, simulate, start
from protocol_model.analyses.simulate.session import Session, Simulated
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption, takes_pool
from protocol_model.report.repeat import UsersFiles
from protocol_model.report.simulate import as_json, show, show_menu
from protocol_model.report.terminal import console
from protocol_model.report.verdicts import say, show_step
from protocol_model.traces.file import MAX_STEPS

RUN = "The run"
_PROMPT = "Type a move's number, r for a random move, u to undo, or q to finish."


@takes_pool()
def command(
    pool: PoolOptions,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="One seed always gives one run.", rich_help_panel=RUN)
    ] = 0,
    steps: Annotated[
        int | None,
        Option(
            min=0,
            max=MAX_STEPS,
            metavar="N",
            help="At most so many. Default: 30, or with --until as many as it takes.",
            rich_help_panel=RUN,
        ),
    ] = None,
    until: Annotated[
        str | None,
        Option(metavar="SITUATION", help="One that `list` names.", rich_help_panel=RUN),
    ] = None,
    interactive: Annotated[
        bool, Option("--interactive", help="Choose each move by hand.", rich_help_panel=RUN)
    ] = False,
    property_files: PropertiesOption = None,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Make one run of a pool: at random, to a situation, or by hand."""
    options = SimulateOptions(seed, steps, until, property_files or ())
    if interactive:
        run = _by_hand(start(pool, options), options, console(stderr=output is Format.JSON))
    else:
        run = simulate(pool, options)

    def texts(folder: Path) -> dict[Path, str]:
        from protocol_model.report.folder import reports  # Jinja takes a while to load.

        files = UsersFiles(pool.bugs, options.property_files)
        return reports(folder, [run.finding], files, run.setup.warnings)

    with reports_first(out, texts):
        if output is Format.JSON:
            print_json(as_json(run))
        else:
            show(run, console())
    raise typer.Exit(1 if run.violated else 3 if run.reached is False else 0)


def _by_hand(session: Session, options: SimulateOptions, out: Console) -> Simulated:
    chance, most = random.Random(options.seed), options.steps
    while not session.has_arrived and len(session.moves) < (MAX_STEPS if most is None else most):
        moves = session.possible()
        show_menu(out, session.told(moves))
        say(out, _PROMPT, "dim")
        answer = (sys.stdin.readline() or "q").strip().lower()
        numbered = {str(number): move for number, move in enumerate(moves, 1)}
        if answer in ("q", "quit"):
            break
        if answer in ("u", "undo"):
            session.undo()
            say(out, f"Back to where step {len(session.moves) + 1} is next.", "bold")
        elif answer in numbered or (answer in ("r", "random") and moves):
            move = numbered[answer] if answer in numbered else session.any_move(chance)
            show_step(out, len(session.moves) + 1, *session.told([move]))
            session.take(move)
            for prop in session.violated():
                say(out, f"This violates {prop.name}.", "bold red")
        else:
            say(out, f"There is no move {answer!r}.", "yellow")
    return session.result()
