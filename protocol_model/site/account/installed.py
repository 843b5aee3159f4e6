"""The knobs of the installed htcondor package, which may be newer than the account."""

import os
import re
import subprocess
import sys
from functools import cache

NEWEST_CLASSED = (25, 14, 1)
"""The tables have every knob of the package up to this version."""

_LIST_KNOBS = "import htcondor2; print(*htcondor2.param.keys())"


def installed_knobs() -> frozenset[str]:
    """In upper case. A child asks, as importing the package would read this host's config."""
    child = subprocess.run(
        [sys.executable, "-P", "-c", _LIST_KNOBS],
        env=os.environ | {"CONDOR_CONFIG": "ONLY_ENV"},
        capture_output=True,
        text=True,
        check=True,
    )
    return frozenset(child.stdout.upper().split())


@cache
def knobs_of_a_newer_package() -> frozenset[str]:
    """Empty, at no cost, unless the package is newer than the tables."""
    from importlib import metadata

    try:
        version = tuple(map(int, re.findall("[0-9]+", metadata.version("htcondor"))[:3]))
    except metadata.PackageNotFoundError:
        return frozenset()
    return installed_knobs() if version > NEWEST_CLASSED else frozenset()
