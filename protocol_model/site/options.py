"""The options that name a site's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from protocol_model.history.release import Release
from protocol_model.options import Options


@dataclass(frozen=True, kw_only=True)
class SiteOptions(Options):
    """The options of the same names."""

    release: Release | str | None = None
    """None leaves it to the scenario, else to a dump."""
    scenario: str | Path | None = None
    configs: Sequence[Path] = ()
    settings: Sequence[str] = ()
    ep: Sequence[Path | str | Sequence[Path]] = ()
    """One item for each kind of execution point: its path, its paths, or text as for --ep."""
    cm: Sequence[Path] = ()
    ap: Sequence[Path] = ()

    @property
    def kinds_of_ep(self) -> list[list[Path]]:
        return [paths_of_ep(each) for each in self.ep]

    @property
    def has_files(self) -> bool:
        return bool(self.configs or self.ep or self.cm or self.ap)


def paths_of_ep(given: Path | str | Sequence[Path]) -> list[Path]:
    if isinstance(given, str) and not Path(given).exists():
        return [Path(name.strip()) for name in given.split(",") if name.strip()]
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))
