"""The options that describe a pool, for every command that takes one."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from protocol_model.analyses.pools import PoolOptions
from protocol_model.cli.options import (
    POOL,
    ApOption,
    BugOption,
    CmOption,
    ConfigOption,
    EpOption,
    ReleaseOption,
    SetOption,
)
from protocol_model.protocol.pool import Feature, Fix, Updates
from protocol_model.site.options import SiteOptions

PropertyOption = Annotated[
    list[str] | None, Option("--property", metavar="NAME", help="Only this property. Repeatable.")
]
PropertiesOption = Annotated[
    list[Path] | None,
    Option("--properties", metavar="FILE", help="Add a Python file's properties. Repeatable."),
]


def _option(kind: Any, flag: str, text: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, Option(flag, metavar=metavar, help=text, rich_help_panel=POOL)]


_OPTIONS = {
    "fix": _option(Fix, "--fix", "How the negotiator gets its ads. Default: as the release did."),
    "release": ReleaseOption,
    "scenario": _option(str, "--scenario", "A built-in scenario, or a file.", "NAME|FILE"),
    "configs": ConfigOption,
    "settings": SetOption,
    "ep": EpOption,
    "cm": CmOption,
    "ap": ApOption,
    "startds": _option(int, "--startds", "Each with its own slots. Default: 1 of a kind.", "N"),
    "slots": _option(int, "--slots", "Static slots, or room for dynamic ones. Default: 1.", "N"),
    "jobs": _option(int, "--jobs", "Jobs in the queue at a time. Default: 3.", "N"),
    "schedds": _option(int, "--schedds", "Default: 2, or 1 for a lone submitter.", "N"),
    "collectors": _option(int, "--collectors", "Side by side. Default: the config's, or 1.", "N"),
    "tree": _option(bool, "--tree/--no-tree", "Updates pass a relay. Default: from the config."),
    "updates": _option(Updates, "--updates", "Default: from the release and the config."),
    "in_flight": _option(int, "--in-flight", "Updates on one link at a time. Default: 2.", "N"),
    "features": _option(list[Feature], "--with", "Let this happen too. Repeatable."),
    "bugs": BugOption,
}


def takes_pool(
    *but: str, kind: type[SiteOptions] = PoolOptions
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the pool's options, but for those named, in place of its first parameter."""
    names = [each.name for each in fields(kind) if each.name not in but]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_pool(**given: Any) -> None:
            values = {name: given.pop(name) for name in names}
            command(kind(**{k: v for k, v in values.items() if v is not None}), **given)

        keyword = inspect.Parameter.KEYWORD_ONLY
        _, *own = inspect.signature(command).parameters.values()
        parameters = [each.replace(kind=keyword) for each in own] + [
            inspect.Parameter(name, keyword, default=None, annotation=_OPTIONS[name])
            for name in names
        ]
        with_pool.__dict__["__signature__"] = inspect.Signature(parameters)
        with_pool.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_pool

    return decorate
