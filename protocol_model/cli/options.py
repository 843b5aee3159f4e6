"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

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
AllTracesOption = Annotated[
    bool, Option("--all-traces", help="Print every violation's trace, and not only the first.")
]
ReleaseOption = Annotated[
    str | None,
    Option(
        "--release",
        metavar="VERSION",
        help="Whose rules, defaults and bugs, such as 23.0 or 24.0.14. Default: a dump's, or 25.",
        rich_help_panel=POOL,
    ),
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
EpOption = Annotated[
    list[str] | None,
    Option(
        "--ep",
        metavar="PATH[,PATH]",
        help="Config that one kind of execution point reads, after the common one. Repeatable.",
        rich_help_panel=POOL,
    ),
]
CmOption = Annotated[
    list[Path] | None,
    Option("--cm", metavar="PATH", help="Likewise for the central manager.", rich_help_panel=POOL),
]
ApOption = Annotated[
    list[Path] | None,
    Option("--ap", metavar="PATH", help="Likewise for the access point.", rich_help_panel=POOL),
]
SnapshotOption = Annotated[
    list[Path] | None,
    Option(
        "--snapshot",
        metavar="PATH",
        help="A file or folder of a live pool's ads, as -long or -json prints them. Repeatable.",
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
