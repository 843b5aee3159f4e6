"""The command that runs a stored trace again."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class UsersFiles(NamedTuple):
    """What a run was given as --bug and --properties. A trace holds no code, so it needs these."""

    bugs: Sequence[object] = ()
    properties: Sequence[Path] = ()

    def replay_command(self, folder: Path, stem: str) -> str:
        """To be run in the folder of the trace."""
        given = [("--bug", str(bug)) for bug in self.bugs if str(bug).endswith(".py")]
        given += [("--properties", str(path)) for path in self.properties]
        options = (word for flag, path in given for word in (flag, os.path.relpath(path, folder)))
        return shlex.join(["check-protocol", "replay", f"{stem}.trace.json", *options])
