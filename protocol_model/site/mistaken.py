"""Refuses a submit file that is given as a config. Without a `queue` line it reads as one."""

import re
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.inputs.config import Config
from protocol_model.inputs.config.source import Line, Source
from protocol_model.inputs.config.text import read_text
from protocol_model.site.account.table import is_classed, table

_TELLING = re.compile(
    r"executable|universe|arguments|(container|docker)_image|request_(cpus|memory|disk|gpus)"
    r"|transfer_(in|out)put_files|should_transfer_files",
    re.IGNORECASE,
)
"""Submit commands that are unlikely names for a config's own macros, as `priority` is not."""


def refuse_submit_files(config: Config) -> None:
    for command in filter(_TELLING.fullmatch, config.names()):
        origin = config.origin(command)
        if origin and origin.file in config.files:
            path = Path(origin.file)
            if not any(map(_configures, Source(path, read_text(path), config.release).lines)):
                cause = f"this is a submit file, and no config: it sets {command}, and no knob"
                raise BadInput(cause, path)


def _configures(line: Line) -> bool:
    """`log` and `rank` are knobs as well as submit commands, and so show nothing."""
    name = line.name.upper()
    if name.startswith(("+", "MY.")) or name in table("submit_commands").names:
        return False
    return line.kind == "use" or any(is_classed(name.split(".", n)[-1]) for n in range(3))
