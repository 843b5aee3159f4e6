"""What each `use` template sets, in each release. Tests hold them to `condor_config_val`."""

import re
from collections.abc import Callable, Iterator

from protocol_model.history.release import Release
from protocol_model.inputs.config.templates import features, policies, roles  # noqa: F401
from protocol_model.inputs.config.templates.registry import (
    TEMPLATES,
    NoSuchTemplate,
    NotModelled,
    Settings,
    Use,
)

__all__ = ["NoSuchTemplate", "NotModelled", "exists", "settings"]


def exists(category: str, name: str, release: Release) -> bool:
    """Without a name, whether the category does."""
    wanted = re.compile(rf"{re.escape(category)}:{re.escape(name) or '.*'}", re.IGNORECASE)
    return any(wanted.fullmatch(key) and each.is_in(release) for key, each in TEMPLATES.items())


def settings(category: str, uses: str, release: Release, holds: Callable[[str], bool]) -> Settings:
    """Those of `use CATEGORY : A, B(arguments)`. Apply each before asking for the next."""
    for name, arguments in _split(uses):
        yield from Use(arguments, release, holds).of(f"{category}:{name}", arguments)


def newer_than(release: Release, category: str, uses: str) -> Iterator[str]:
    for name, _ in _split(uses):
        if (found := TEMPLATES.get(f"{category}:{name}".upper())) and found.came_after(release):
            yield f"`use {category} : {name}`"


def _split(uses: str) -> Iterator[tuple[str, str]]:
    name, arguments, depth = "", "", 0
    for token in re.findall(r"[^\s,()]+|.", uses):
        depth -= token == ")"
        if depth:
            arguments += token
        elif token.strip(" \t,()"):
            if name:
                yield name, arguments
            name, arguments = token, ""
        depth += token == "("
    if depth:
        raise NoSuchTemplate("the parentheses of this `use` line do not match")
    if name:
        yield name, arguments
