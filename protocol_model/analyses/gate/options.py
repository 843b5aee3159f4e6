"""The options of one run in a gate file. Each has the name that it has on the command line."""

import os
import shlex
from collections.abc import Iterator, Mapping
from enum import Enum, StrEnum
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from protocol_model.history.release import Release
from protocol_model.inputs.documents import Record, demand
from protocol_model.protocol.pool import Feature, Fix, Updates
from protocol_model.site.options import paths_of_ep

T = TypeVar("T")


class Command(StrEnum):
    CHECK = "check"
    PROVE = "prove"
    OUTCOMES = "outcomes"
    AUDIT = "audit"


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Several = Annotated[tuple[T, ...], BeforeValidator(as_list)]
Count = Annotated[int, Field(strict=True, ge=1)]
REPEATABLE = (
    "config", "set", "ep", "cm", "ap", "with", "bug", "property", "properties", "lemmas", "assume",
    "snapshot",
)  # fmt: skip

_NOT_FLAGS = ("command", "cross-check", "property")
_ANY = {"command", "release", "scenario", "config", "set", "ep", "cm", "ap", "bug"}
_ADS = {"fix", "collectors", "tree", "updates"}
_BOUNDS = {"startds", "slots", "jobs", "schedds", "in-flight"}
_MODEL = _ADS | _BOUNDS | {"with", "property", "properties"}
_TAKES = {
    Command.CHECK: _ANY | _MODEL | {"max-states", "timeout", "cross-check"},
    Command.PROVE: _ANY | _MODEL | {"lemmas", "timeout"},
    Command.OUTCOMES: _ANY | {"snapshot", "property", "max-states", "timeout"},
    Command.AUDIT: _ANY
    | _ADS
    | {"snapshot", "submit", "require-runtime", "well-behaved", "assume"},
}


class Options(Record):
    command: Command = Command.CHECK
    scenario: str | None = None
    configs: Several[Path] = Field((), alias="config")
    settings: Several[str] = Field((), alias="set")
    ep: Several[str] = ()
    cm: Several[Path] = ()
    ap: Several[Path] = ()
    snapshots: Several[Path] = Field((), alias="snapshot")
    release: Release | None = None
    fix: Fix | None = None
    startds: Count | None = None
    slots: Count | None = None
    jobs: Count | None = None
    schedds: Count | None = None
    collectors: Count | None = None
    tree: StrictBool | None = None
    updates: Updates | None = None
    in_flight: Count | None = Field(None, alias="in-flight")
    features: Several[Feature] = Field((), alias="with")
    bugs: Several[str] = Field((), alias="bug")
    properties: Several[str] = Field((), alias="property")
    property_files: Several[Path] = Field((), alias="properties")
    lemma_files: Several[Path] = Field((), alias="lemmas")
    submit: Path | None = None
    require_runtime: Annotated[str, BeforeValidator(str)] | None = Field(
        None, alias="require-runtime"
    )
    well_behaved: StrictBool = Field(False, alias="well-behaved")
    assume: Several[str] = ()
    max_states: Count | None = Field(None, alias="max-states")
    timeout: Annotated[float, Field(strict=True, ge=0)] | None = None
    cross_check: StrictBool = Field(False, alias="cross-check")

    @model_validator(mode="after")
    def _suit_the_command(self) -> Self:
        for key in self._given():
            demand(key in _TAKES[self.command], f"{key}: {self.command} has no such option")
        has_jobs = self.scenario or self.snapshots or self.command is not Command.OUTCOMES
        demand(has_jobs, "outcomes needs a scenario or a snapshot")
        is_audit = self.command is Command.AUDIT
        demand(self.require_runtime or not is_audit, "audit needs require-runtime")
        return self

    def _given(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_defaults=True)

    def seen_from(self, folder: Path, built_in: Mapping[str, object]) -> Self:
        """With its paths made absolute. `built_in` has the names of the built-in scenarios."""
        scenario = self.scenario
        if scenario and (scenario not in built_in or (folder / scenario).is_file()):
            scenario = str(folder / scenario)
        changes = {
            name: tuple(folder / path for path in getattr(self, name))
            for name in ("configs", "cm", "ap", "snapshots", "property_files", "lemma_files")
        }
        bugs = tuple(str(folder / bug) if bug.endswith(".py") else bug for bug in self.bugs)
        submit = self.submit and folder / self.submit
        ep = tuple(",".join(str(folder / path) for path in paths_of_ep(each)) for each in self.ep)
        return self.model_copy(
            update={**changes, "scenario": scenario, "bugs": bugs, "submit": submit, "ep": ep}
        )

    @property
    def variant_files(self) -> list[str]:
        return [bug for bug in self.bugs if bug.endswith(".py")]

    @property
    def files(self) -> list[Path]:
        others = filter(None, [self.submit, self.scenario, *self.variant_files])
        roles = [*self.cm, *self.ap, *(path for each in self.ep for path in paths_of_ep(each))]
        paths = [*self.configs, *roles, *self.property_files, *self.lemma_files, *map(Path, others)]
        return [path for path in (*paths, *self.snapshots) if path.is_absolute()]

    def command_line(self, name: str) -> str:
        """The command that shows the verdict on one property in full."""
        given = {k: v for k, v in self._given().items() if k not in _NOT_FLAGS}
        words = ["check-protocol", self.command.value]
        if self.command is Command.AUDIT:
            words += map(_word, given.pop("config", ()))
        elif self.command is not Command.OUTCOMES:
            given["property"] = name
        return shlex.join([*words, *_flags(given)])


def _flags(given: Mapping[str, Any]) -> Iterator[str]:
    for key, values in given.items():
        if isinstance(values, bool):
            yield f"--{key}" if values else f"--no-{key}"
        else:
            for value in as_list(values):
                parts = paths_of_ep(value) if key == "ep" else [value]
                yield from (f"--{key}", ",".join(map(_word, parts)))


def _word(value: object) -> str:
    word = str(value.value if isinstance(value, Enum) else value)
    return os.path.relpath(word) if Path(word).is_absolute() else word
