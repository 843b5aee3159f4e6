"""The HTCondor releases whose rules and defaults are modelled."""

from enum import Enum


class Release(Enum):
    V7_6 = "7.6"
    V7_8 = "7.8"
    V8_0 = "8.0"
    V9_0 = "9.0"
    V25 = "25"

    @property
    def version(self) -> tuple[int, int, int]:
        """The exact version that stands for the series."""
        return _VERSIONS[self]

    def since(self, *version: int) -> bool:
        """Whether this release has a change that shipped in `version`."""
        return self.version >= version

    def __str__(self) -> str:
        return ".".join(map(str, self.version))


_VERSIONS = {
    Release.V7_6: (7, 6, 5),
    Release.V7_8: (7, 8, 7),
    Release.V8_0: (8, 0, 5),
    Release.V9_0: (9, 0, 17),
    Release.V25: (25, 7, 2),
}
