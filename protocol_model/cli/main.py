"""The entry point: picks the command, and turns every failure into its exit status."""

import gc
import importlib
import os
import re
import sys
import traceback

import typer

from protocol_model.cli import streams
from protocol_model.errors import BadInput, CheckerFault
from protocol_model.report.terminal import console, plain

# Each module has a `command`. Only the one that is asked for is imported, to start quickly.
COMMANDS = {
    "check": "check",
    "list": "listing",
    "replay": "replay",
    "prove": "prove",
    "simulate": "simulate",
    "outcomes": "outcomes",
    "snapshot": "snapshot",
    "why": "why",
    "audit": "audit",
    "explain": "explain",
    "reproduce": "reproduce",
    "gate": "gate",
    "export": "export",
}
_HELP = ["-h", "--help"]
_NO_MEMORY = re.compile(
    "(?i)cannot allocate memory|out of memory|failed to map segment|can't start new thread"
)


def _application(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": _HELP},
    )

    @app.callback()
    def check_protocol() -> None:
        """Check HTCondor's matchmaking and claiming protocol. The default command is `check`."""

    for name in names:
        app.command(name)(importlib.import_module(f"protocol_model.cli.{COMMANDS[name]}").command)
    return app


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in _HELP):
        arguments = ["check", *arguments]
    try:
        names = arguments[:1] if arguments[0] in COMMANDS else list(COMMANDS)
        try:
            _application(names)(arguments, prog_name="check-protocol")
        finally:
            print(end="", flush=True)
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return 130
    except streams.OutputLost as lost:
        if isinstance(lost.error, BrokenPipeError):
            return 141
        return _fail(2, f"error: cannot write the answer: {lost.error.strerror}")
    except Exception as error:
        return _fail(*_status_and_message(error))
    return 0


def _status_and_message(error: Exception) -> tuple[int, str]:
    if _is_lack_of_memory(error):
        return 3, "unknown: there is too little memory to go on"
    if isinstance(error, BadInput):
        return 2, f"error: {error}"
    if isinstance(error, OSError) and error.strerror:
        return 2, f"error: {BadInput(error.strerror, error.filename)}"
    if isinstance(error, CheckerFault):
        return 4, f"fault of the checker: {error}"
    return 4, f"{traceback.format_exc()}fault of the checker: it crashed"


def _is_lack_of_memory(error: BaseException | None) -> bool:
    """A library that cannot be loaded says so in words, under an error of its own."""
    return error is not None and (
        isinstance(error, MemoryError)
        or (not isinstance(error, BadInput) and bool(_NO_MEMORY.search(str(error))))
        or _is_lack_of_memory(error.__context__)
    )


def _fail(status: int, message: str) -> int:
    console(stderr=True).print(plain(message))
    return status


def main() -> None:
    streams.guard()
    # Nothing here multiplies matrices, and OpenBLAS exits with status 1 if it cannot reserve
    # memory for a thread on each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # Most objects stay, and looking for cycles took a tenth of the time.
    sys.exit(run(sys.argv[1:]))
