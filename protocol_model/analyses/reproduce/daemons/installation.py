"""The user's own HTCondor."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from protocol_model.errors import BadInput

_DAEMONS = ("collector", "negotiator", "schedd", "shadow", "startd", "starter")
_TOOLS = ("version", "submit", "q", "status", "userprio")


@dataclass(frozen=True)
class Installation:
    search_path: str

    @classmethod
    def find(cls, folder: Path | None = None) -> "Installation":
        """The one in `folder`, or else on PATH. The daemons may be in sbin, beside the tools."""
        if sys.platform != "linux":
            raise BadInput("HTCondor's daemons can be run only on Linux; try --prepare-only")
        if folder:
            roots = [folder.resolve(), folder.resolve() / "usr"]
        else:
            found = filter(None, map(shutil.which, ("condor_startd", "condor_submit")))
            roots = [Path(each).absolute().parents[1] for each in found]
        places = (str(root / part) for root in roots for part in ("sbin", "bin"))
        installation = cls(os.pathsep.join(places))
        for name in (*_DAEMONS, *_TOOLS):
            if not shutil.which(f"condor_{name}", path=installation.search_path):
                where = "in its bin or sbin" if folder else "on PATH"
                cure = "Give an installation with --condor DIR, or use --prepare-only"
                raise BadInput(f"no HTCondor: condor_{name} is not {where}. {cure}", folder)
        return installation

    def program(self, name: str) -> str:
        if not (path := shutil.which(name, path=self.search_path)):
            raise BadInput(f"this HTCondor has no {name}")
        return path

    def version(self) -> str:
        program = self.program("condor_version")
        said = subprocess.run(
            [program], env={"CONDOR_CONFIG": "ONLY_ENV"}, capture_output=True, text=True
        )
        if not (found := re.search(r"CondorVersion: (\d+\.\d+\.\d+)", said.stdout)):
            raise BadInput(f"it gives no version: {said.stderr.strip()}", Path(program))
        return found[1]
