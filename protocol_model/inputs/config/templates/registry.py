"""How a template is declared and called."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from protocol_model.history.release import Change, Release, Version

Settings = Iterable[tuple[str, str | None]]
"""Knobs and their raw text. None marks a value that is not modelled."""
Body = Callable[["Use"], Settings]


class NoSuchTemplate(Exception):
    pass


class NotModelled(Exception):
    """The release has this template, but what it sets there is not known."""


class Template(NamedTuple):
    body: Body | None
    came: Change
    went: Version | None
    modelled_from: Version
    needs: int

    def is_in(self, release: Release) -> bool:
        return release.has(self.came) and not (self.went and release.version >= self.went)

    def came_after(self, release: Release) -> bool:
        """It is read all the same, so that one config can be tried with any release."""
        return not release.has(self.came)


TEMPLATES: dict[str, Template] = {}


def declare(
    name: str,
    body: Body | None,
    since: Version,
    *backports: Version,
    until: Version | None = None,
    modelled_from: Version = (),
    needs: int = 0,
) -> None:
    came = Change(since, f"`use {name}` exists.", backports)
    TEMPLATES[name.upper()] = Template(body, came, until, modelled_from, needs)


def template(
    name: str, since: Version, *backports: Version, modelled_from: Version = (), needs: int = 0
) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        declare(name, body, since, *backports, modelled_from=modelled_from, needs=needs)
        return body

    return register


@dataclass(frozen=True)
class Use:
    arguments: str
    release: Release
    holds: Callable[[str], bool]
    """Decides an `if` condition in the config so far."""

    def argument(self, number: int, default: str = "") -> str:
        """They count from 1."""
        given = [each.strip() for each in self.arguments.split(",") if each.strip()]
        return given[number - 1] if number <= len(given) else default

    def rest(self, number: int, default: str = "") -> str:
        """That argument and all after it."""
        return "".join(self.arguments.split(",", number - 1)[number - 1 :]).strip() or default

    def of(self, name: str, arguments: str = "") -> Settings:
        found, use = TEMPLATES.get(name.upper()), replace(self, arguments=arguments)
        said = f"`use {name.replace(':', ' : ')}`"
        if found and found.came_after(self.release):
            use = replace(use, release=Release(max(found.came.since, found.modelled_from)))
        elif not (found and found.is_in(self.release)):
            raise NoSuchTemplate(f"{said} is not a template of HTCondor {self.release}")
        if not found.body or use.release.version < found.modelled_from:
            raise NotModelled(said)
        if found.needs and not use.argument(found.needs):
            raise NoSuchTemplate(f"{said} needs {found.needs} or more arguments")
        return found.body(use)


def sets(**values: object) -> Settings:
    return [(name, str(value)) for name, value in values.items()]


def adds(knob: str, items: str, separator: str = " ") -> Settings:
    return [(knob, f"$({knob}){separator}{items}")]


def touches(knobs: str) -> Settings:
    return [(name, None) for name in knobs.split()]
