"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from protocol_model.history.release import Release

POOL = "The pool"


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[
    Format, Option("--format", help="json prints one object and nothing else.")
]
OutOption = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Write reports to this directory.")
]
ReleaseOption = Annotated[
    Release | None,
    Option("--release", help="Whose rules and defaults. Default: 25.", rich_help_panel=POOL),
]
ConfigOption = Annotated[
    list[Path] | None,
    Option(
        "--config",
        metavar="PATH",
        help="A condor_config, a config.d directory or -dump output. Repeatable; later wins.",
        rich_help_panel=POOL,
    ),
]
SetOption = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KNOB=VALUE",
        help="One knob, as if on the config's last line. Repeatable.",
        rich_help_panel=POOL,
    ),
]
BugOption = Annotated[
    list[str] | None,
    Option(
        "--bug",
        metavar="NAME|FILE",
        help="Put a historical fault back in, or a variant of your own. Repeatable.",
        rich_help_panel=POOL,
    ),
]
