"""The entry point: picks the command, and turns every failure into its exit status."""

import importlib
import signal
import sys
import traceback

import typer

from protocol_model.errors import BadInput, CheckerFault
from protocol_model.report.terminal import console, plain

# Each module has a `command`. Only the one that is asked for is imported, to start quickly.
COMMANDS = {
    "check": "check",
    "list": "listing",
    "replay": "replay",
    "prove": "prove",
    "outcomes": "outcomes",
    "audit": "audit",
    "explain": "explain",
    "gate": "gate",
    "export": "export",
}
_HELP = ["-h", "--help"]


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
    errors = console(stderr=True)
    try:
        names = arguments[:1] if arguments[0] in COMMANDS else list(COMMANDS)
        _application(names)(arguments, prog_name="check-protocol")
    except SystemExit as done:
        return int(done.code or 0)
    except BadInput as error:
        errors.print(plain(f"error: {error}"))
        return 2
    except CheckerFault as fault:
        errors.print(plain(f"fault of the checker: {fault}"))
        return 4
    except KeyboardInterrupt:
        return 130
    except Exception:
        errors.print(plain(f"{traceback.format_exc()}fault of the checker: it crashed"))
        return 4
    return 0


def main() -> None:
    # Libraries answer a closed pipe with status 1, which here means a violation. The gate has
    # sockets to workers, whose loss it must survive.
    if hasattr(signal, "SIGPIPE") and sys.argv[1:2] != ["gate"]:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(run(sys.argv[1:]))
