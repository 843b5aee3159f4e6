"""Scenario files: a pool's config, its users' priorities and the jobs that they submit, in TOML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.config.text import tidy
from protocol_model.inputs.toml import parse_toml

FORMAT_VERSION = 1
MAX_BYTES = 10_000_000
BUILT_IN = Path(__file__).resolve().parents[1] / "scenarios"


@dataclass(frozen=True)
class Phase:
    """One submit file, submitted once the pool has settled after the phase before."""

    submit: Path
    owner: str = "user"
    """The Unix account that submits."""
    schedd: str = ""
    """Phases that give the same name are submitted to the same schedd."""


@dataclass(frozen=True)
class Machines:
    """`count` equal machines, whose own config is read after the pool's."""

    count: int = 1
    configs: tuple[Path, ...] = ()
    settings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scenario:
    name: str
    path: Path
    description: str = ""
    release: Release | None = None
    configs: tuple[Path, ...] = ()
    settings: tuple[str, ...] = ()
    priority_factors: Mapping[str, float] = field(default_factory=dict)
    real_priorities: Mapping[str, float] = field(default_factory=dict)
    ceilings: Mapping[str, float] = field(default_factory=dict)
    floors: Mapping[str, float] = field(default_factory=dict)
    machines: tuple[Machines, ...] = (Machines(),)
    phases: tuple[Phase, ...] = ()
    pool: Mapping[str, Any] = field(default_factory=dict)
    """The `[pool]` table, which the protocol model reads."""


def builtin_scenarios() -> dict[str, Scenario]:
    """The scenarios that ship with the package, by name."""
    return {name: _read(name, path) for name, path in _builtin_paths().items()}


def load_scenario(name_or_path: str | Path) -> Scenario:
    """A built-in scenario, a scenario file, or a folder that holds a `scenario.toml`."""
    built_in = _builtin_paths()
    name, path = str(name_or_path), Path(name_or_path)
    if name in built_in and not path.is_file():
        return _read(name, built_in[name])
    if not path.exists():
        raise BadInput(f"no such file or built-in scenario ({', '.join(built_in)})", path)
    return _read(name, path / "scenario.toml" if path.is_dir() else path)


def _builtin_paths() -> dict[str, Path]:
    paths = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    paths |= {path.parent.name: path for path in BUILT_IN.glob("*/scenario.toml")}
    return dict(sorted(paths.items()))


def _read(name: str, path: Path) -> Scenario:
    top = _parse(path)
    version = top.take("version", int, FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise top.fault("version", f"this release reads version {FORMAT_VERSION}, not {version}")
    scenario = Scenario(
        name=name,
        path=path,
        description=top.take("description", str, "").strip(),
        release=_release(top),
        configs=top.paths("config"),
        settings=top.strings("set"),
        priority_factors=_by_user(top, "priority_factors", least=1),
        real_priorities=_by_user(top, "real_priorities", least=0.5),
        ceilings=_by_user(top, "ceilings", least=0),
        floors=_by_user(top, "floors", least=0),
        machines=tuple(map(_machines, top.tables("machine"))) or (Machines(),),
        phases=tuple(map(_phase, top.tables("phase"))),
        pool=top.take("pool", dict, {}),
    )
    top.refuse_the_rest()
    return scenario


def _parse(path: Path) -> "_Table":
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise BadInput(f"expected a regular file of at most {MAX_BYTES:,} bytes", path)
        text = tidy(path.read_text(encoding="utf-8"))
        return _Table(parse_toml(text, path), path, text)
    except OSError as error:
        raise BadInput(error.strerror or str(error), path) from None
    except UnicodeDecodeError:
        raise BadInput("the file is not UTF-8 text", path) from None


_KINDS = {int: "a whole number", str: "a string", dict: "a table", list: "a list"}


@dataclass
class _Table:
    """A TOML table that remembers which keys were asked for, so that it can refuse the others."""

    values: dict[str, Any]
    path: Path
    text: str
    known: list[str] = field(default_factory=list)

    def fault(self, key: str, cause: str) -> BadInput:
        found = re.search(rf"^[ \t\[\"']*{re.escape(key)}[\"']?[ \t]*[=\].]", self.text, re.M)
        line = self.text.count("\n", 0, found.start()) + 1 if found else None
        return BadInput(f"{key}: {cause}", self.path, line)

    def take(self, key: str, kind: type, default: Any) -> Any:
        self.known.append(key)
        value = self.values.get(key, default)
        if key in self.values and type(value) is not kind:
            raise self.fault(key, f"expected {_KINDS[kind]}")
        return value

    def strings(self, key: str) -> tuple[str, ...]:
        if isinstance(self.values.get(key), str):
            return (self.take(key, str, ""),)
        values = self.take(key, list, [])
        if not all(isinstance(value, str) for value in values):
            raise self.fault(key, "expected a string or a list of strings")
        return tuple(values)

    def paths(self, key: str) -> tuple[Path, ...]:
        return tuple(self.path.parent / name for name in self.strings(key))

    def tables(self, key: str) -> list["_Table"]:
        self.known.append(key)
        values = self.values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
            raise self.fault(key, f"expected tables headed [[{key}]]")
        return [_Table(value, self.path, self.text) for value in values]

    def refuse_the_rest(self) -> None:
        for key in self.values:
            if key not in self.known:
                raise self.fault(key, f"unknown key; those known here are {', '.join(self.known)}")


def _release(top: _Table) -> Release | None:
    top.known.append("release")
    if "release" not in top.values:
        return None
    try:
        return Release.parse(top.values["release"])
    except BadInput as error:
        raise top.fault("release", error.cause) from None


def _by_user(top: _Table, key: str, least: float) -> dict[str, float]:
    """TOML reads an unquoted `a.u1 = 10` as nested tables; it can only mean the user a.u1."""
    numbers = {}
    pending = list(top.take(key, dict, {}).items())
    for user, value in pending:
        if isinstance(value, dict):
            pending += [(f"{user}.{part}", inner) for part, inner in value.items()]
        elif (type(value) is int or isinstance(value, float)) and least <= value < 1e30:
            numbers[user] = float(value)
        else:
            raise top.fault(user, f"expected a number of at least {least} in [{key}]")
    return numbers


def _machines(table: _Table) -> Machines:
    machines = Machines(table.take("count", int, 1), table.paths("config"), table.strings("set"))
    if machines.count < 1:
        raise table.fault("count", "expected at least 1")
    table.refuse_the_rest()
    return machines


def _phase(table: _Table) -> Phase:
    submit, owner = table.take("submit", str, None), table.take("owner", str, Phase.owner)
    schedd = table.take("schedd", str, Phase.schedd)
    table.refuse_the_rest()
    if submit is None:
        raise table.fault("phase", 'each one needs submit = "FILE"')
    return Phase(table.path.parent / submit, owner, schedd)
