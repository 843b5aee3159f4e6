"""Finds the rules and variables that the modules of a model declare."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from pkgutil import walk_packages
from types import ModuleType
from typing import Any

from protocol_model.spec.model import Rule
from protocol_model.spec.records import Records
from protocol_model.spec.types import Origin
from protocol_model.spec.variables import Variable


@dataclass(frozen=True)
class Replaceable:
    """A rule or an action, as a variant's file names it."""

    rule: Rule[..., Any]

    @property
    def module(self) -> str:
        return self.rule.original.__module__

    @property
    def name(self) -> str:
        return f"{self.module.rpartition('.')[2]}.{self.rule.original.__name__}"

    @property
    def parameters(self) -> str:
        return ", ".join(self.rule.parameters)

    @property
    def description(self) -> str:
        return self.rule.description


def modules_of(package: ModuleType) -> list[ModuleType]:
    """All but those of past bugs."""
    found = walk_packages(package.__path__, f"{package.__name__}.")
    return [import_module(each.name) for each in found if "bugs" not in each.name.split(".")]


def _things(modules: Iterable[ModuleType]) -> Iterator[object]:
    return (thing for module in modules for thing in vars(module).values())


def rules_in(modules: Iterable[ModuleType]) -> list[Replaceable]:
    rules = dict.fromkeys(each for each in _things(modules) if isinstance(each, Rule))
    return sorted(map(Replaceable, rules), key=lambda each: each.module)


def variables_in(modules: Iterable[ModuleType]) -> list[Variable]:
    found: list[Variable] = []
    for thing in _things(modules):
        if isinstance(thing, Variable | Records):
            found += [thing] if isinstance(thing, Variable) else thing.declared_variables()
    return list(dict.fromkeys(found))


def description_at(origin: Origin) -> str:
    """The string that follows the assignment on this line, if any."""
    return _descriptions(origin.file).get(origin.line, "")


@cache
def _descriptions(file: str) -> dict[int, str]:
    found = {}
    for node in ast.walk(ast.parse(Path(file).read_bytes())):
        body = node.body if isinstance(node, ast.Module | ast.ClassDef) else []
        for statement, following in pairwise(body):
            match statement, following:
                case ast.Assign() | ast.AnnAssign(), ast.Expr(ast.Constant(str(text))):
                    for line in range(statement.lineno, following.lineno):
                        found[line] = " ".join(text.split())
    return found
