"""What the two kinds of input have in common, once they are ready to be played."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch

from protocol_model.analyses.reproduce.daemons.layout import Layout
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool
from protocol_model.analyses.reproduce.results import Judgement
from protocol_model.history.release import Release

Report = Callable[[str], None]
Performance = Callable[[PrivatePool, Collection[str], Report], tuple[Judgement, Mapping[str, str]]]
"""Given the knobs that --set has changed, it plays one run. It gives the verdict and the logs."""

WHO_MAY_RUN = (
    "START IS_OWNER ISOWNER *_LIMIT* MAX_JOBS_* *_CONSTRAINT APPEND_REQ* SYSTEM_PERIODIC_*"
    " NUM_* SLOT* MEMORY DISK MACHINE_RESOURCE_* MODIFY_REQUEST_* GROUP_* DAEMON*SHUTDOWN*"
    " CONSUMPTION_* NEGOTIATOR_MAX_TIME_*"
)
"""With one of these set, a job that waits may be meant to."""


def first_among(changed: Collection[str], patterns: str) -> str | None:
    """A knob that one of the patterns fits, with or without a prefix."""
    return min((k for k in changed for p in patterns.split() if fnmatch(k, f"*{p}")), default=None)


@dataclass(frozen=True)
class Staging:
    layout: Layout
    steps: tuple[str, ...]
    perform: Performance
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Needs:
    """The daemons that an input is about."""

    release: Release
    patches: tuple[str, ...] = ()
    goes_alike_in: Callable[[Release], bool] = lambda _: True
    """Asked of another version in the same series, such as 25.11 for 25.7."""

    def unmet_by(self, version: str) -> str | None:
        found = Release(tuple(map(int, version.split("."))))
        is_series = found.version[0] == self.release.version[0]
        if not self.patches and (
            found == self.release or (is_series and self.goes_alike_in(found))
        ):
            return None
        patched = f" with {' and '.join(self.patches)}" * bool(self.patches)
        return f"HTCondor {self.release}{patched}"
