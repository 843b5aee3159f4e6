"""A past bug of HTCondor, in the protocol or in allocation, and the releases that have it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from protocol_model.history.release import Change, Release, Version
from protocol_model.spec.model import Variant


@dataclass(eq=False)
class Bug(Variant):
    """A fault that HTCondor shipped and fixed: the faulty rule, and nothing else."""

    scenario: str
    """The built-in scenario that exposes it."""
    fixed_in: str
    """A version, or one for each series that was given the fix: "7.8.7 and 7.9.2"."""
    since: str = "0"
    """The version that brought it in, or that brought what it needs."""

    can_be_built_on: ClassVar[bool] = True

    @property
    def fix(self) -> Change:
        *backports, last = sorted(map(_version, self.fixed_in.split(" and ")))
        return Change(last, f"The bug {self.name} is fixed.", tuple(backports))

    def is_in(self, release: Release) -> bool:
        return release.version >= _version(self.since) and not release.has(self.fix)


def with_bugs_of(
    release: Release, known: Iterable[Bug], asked: Iterable[Variant] = ()
) -> tuple[Variant, ...]:
    """The variants that were asked for, and those of the known bugs that the release has."""
    return tuple(dict.fromkeys([*asked, *(bug for bug in known if bug.is_in(release))]))


def _version(text: str) -> Version:
    return tuple(map(int, text.split(".")))
