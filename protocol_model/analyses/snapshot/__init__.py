"""Asks a live pool for the ads that `outcomes`, `why` and `audit` read. It changes nothing."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass

from protocol_model.errors import BadInput, CheckerFault

__all__ = ["Collected", "snapshot"]

TIMEOUT = 600.0


@dataclass(frozen=True)
class Collected:
    files: dict[str, str]
    """The text of each, by its name."""
    counts: dict[str, int]
    """Of the ads, by their kind."""
    silent: dict[str, str]
    """The schedds that did not answer, each with the error."""
    notes: list[str]


def snapshot(pool: str | None = None, timeout: float = TIMEOUT) -> Collected:
    """`pool` is a collector's HOST[:PORT]; the default is that of this machine's config.

    htcondor2 reads that config once, as it is imported, and ends the process on a fault in it. So
    the queries run in a process of their own.
    """
    if pool is not None and not pool.strip():
        raise BadInput("--pool is empty; give the collector's HOST or HOST:PORT")
    command = [sys.executable, "-P", "-m", f"{__name__}.queries", pool or ""]
    try:
        run = subprocess.run(command, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        raise BadInput(f"the pool has not answered in {timeout:g} s; raise --timeout") from None
    errors = run.stderr.decode(errors="replace").strip()
    if "Traceback" in errors:
        raise CheckerFault(errors)
    if run.returncode:
        raise BadInput(_cause(errors) or f"HTCondor's library ended with status {run.returncode}")
    return Collected(**json.loads(run.stdout))


def _cause(errors: str) -> str:
    """Our own last line, after the last that HTCondor logged."""
    lines = [re.sub(r"^[0-9/]+ [0-9:]+ ", "", line) for line in errors.splitlines()[-2:]]
    if "doesn't match server's network address" in errors:
        lines[:0] = [
            "The daemon's FS authentication is older than the htcondor package accepts. Use a token"
            " or another method, or save the ads with the pool's own tools."
        ]
    return " ".join(reversed(lines))
