"""A version of HTCondor, and the changes that it has."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

from protocol_model.errors import BadInput

Version = tuple[int, ...]

_LAST_OF_SERIES = """
    7.6.10 7.7.6 7.8.8 7.9.6 8.0.7 8.1.6 8.2.10 8.3.8 8.4.12 8.5.8 8.6.13 8.7.10 8.8.17 8.9.13
    9.0.19 9.1.3 9.2.0 9.3.2 9.4.1 9.5.4 9.6.0 9.7.1 9.8.1 9.9.1 9.10.1 9.11.2 9.12.0
    10.0.9 10.1.3 10.2.5 10.3.1 10.4.3 10.5.1 10.6.0 10.7.1 10.8.0 10.9.0
    23.0.28 23.1.0 23.2.0 23.3.1 23.4.0 23.5.2 23.6.2 23.7.2 23.8.1 23.9.6 23.10.29
    24.0.23 24.1.1 24.2.2 24.3.0 24.4.0 24.5.2 24.6.1 24.7.3 24.8.1 24.9.2 24.10.3 24.11.2 24.12.23
    25.0.13 25.1.0 25.2.1 25.3.1 25.4.0 25.5.1 25.6.1 25.7.2 25.8.2 25.10.1 25.11.1 25.12.2 25.13.2
"""
_NAMED = {
    "7.6": (7, 6, 5),
    "7.8": (7, 8, 7),
    "8.0": (8, 0, 5),
    "9.0": (9, 0, 17),
    "25": (25, 7, 2),
}
"""These names are in stored traces, so they never move on to a later version."""
_KNOWN = [tuple(map(int, text.split("."))) for text in _LAST_OF_SERIES.split()]


@dataclass(frozen=True)
class Change:
    """Something that HTCondor does from one version on, and in older series that were given it."""

    since: Version
    sentence: str
    backports: tuple[Version, ...] = ()

    def is_in(self, version: Version) -> bool:
        return version >= self.since or any(
            version[:2] == backport[:2] and version >= backport for backport in self.backports
        )


@dataclass(frozen=True, order=True)
class Release:
    version: Version

    V7_6: ClassVar["Release"]
    V7_8: ClassVar["Release"]
    V8_0: ClassVar["Release"]
    V9_0: ClassVar["Release"]
    V25: ClassVar["Release"]

    @classmethod
    def parse(cls, text: str | float) -> "Release":
        """A version such as 24.0.14, or a series such as 23.0, for its last known release."""
        name = str(text).strip().lower().removeprefix("v").removesuffix(".x")
        if isinstance(text, float) and f" {name}0." in _LAST_OF_SERIES:
            raise BadInput(f'as a number, {name} may also be {name}0; write it as text, "{name}"')
        if name in _NAMED:
            return cls(_NAMED[name])
        if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){0,2}", name):
            raise BadInput(f"{text!r} is no version of HTCondor; expected one like 23.0 or 24.0.14")
        given = tuple(map(int, name.split(".")))
        series = [known for known in _KNOWN if known[: len(given)] == given]
        version = series[-1] if series else (*given, 0, 0)[:3]
        if version < (7, 6):
            raise BadInput(f"HTCondor {name} is too old: the model knows versions from 7.6 on")
        last = max((known for known in _KNOWN if known[0] == version[0]), default=())
        if version < _KNOWN[-1] and version[:2] > last[:2]:
            raise BadInput(f"HTCondor has had no version {name}")
        return cls(version)

    def has(self, change: Change) -> bool:
        return change.is_in(self.version)

    @property
    def name(self) -> str:
        """The shortest text that will always parse to this release."""
        return next((name for name, known in _NAMED.items() if known == self.version), str(self))

    @property
    def warning(self) -> str | None:
        """What to tell the user, if this version is newer than the history."""
        series = (Release(known) for known in _KNOWN if known[:2] == self.version[:2])
        if self <= (last := next(series, NEWEST)):
            return None
        return f"HTCondor {self} is newer than the model knows, and is taken for {last}."

    def __str__(self) -> str:
        return ".".join(map(str, self.version))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        """Files hold a release as its name."""
        from pydantic_core import core_schema

        def read(value: Any) -> Release:
            try:
                return value if isinstance(value, cls) else cls.parse(value)
            except BadInput as error:
                raise ValueError(error.cause) from None

        write = core_schema.plain_serializer_function_ser_schema(lambda release: release.name)
        return core_schema.no_info_plain_validator_function(
            read, serialization=write, json_schema_input_schema=core_schema.str_schema()
        )


LANDMARKS = tuple(map(Release, _NAMED.values()))
"""One release of each era, oldest first."""
Release.V7_6, Release.V7_8, Release.V8_0, Release.V9_0, Release.V25 = LANDMARKS
NEWEST = Release(_KNOWN[-1])


def chosen_release(*asked: Release | str | None) -> Release:
    """The first that is given, as a value or as text; with none, 25."""
    first = next((each for each in asked if each is not None), Release.V25)
    return first if isinstance(first, Release) else Release.parse(first)
