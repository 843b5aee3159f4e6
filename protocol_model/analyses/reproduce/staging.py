"""What the two kinds of input have in common, once they are ready to be played."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from protocol_model.analyses.reproduce.daemons.layout import Layout
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool
from protocol_model.analyses.reproduce.results import Judgement
from protocol_model.history.release import Release

Report = Callable[[str], None]
Performance = Callable[[PrivatePool, Collection[str], Report], tuple[Judgement, Mapping[str, str]]]
"""Given the knobs that --set has changed, it plays one run. It gives the verdict and the logs."""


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

    def unmet_by(self, version: str) -> str | None:
        if not self.patches and self.is_series_of(version):
            return None
        patched = f" with {' and '.join(self.patches)}" * bool(self.patches)
        return f"HTCondor {self.release}{patched}"

    def is_series_of(self, version: str) -> bool:
        return str(self.release.version[0]) == version.partition(".")[0]
