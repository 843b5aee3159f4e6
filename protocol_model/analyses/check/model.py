"""Picks the properties to check, and builds the model of a pool for them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from protocol_model.analyses.check import extension
from protocol_model.analyses.pools import Setup
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import (
    blaming,
    builtin_properties,
    builtin_questions,
    load,
    read_properties,
)
from protocol_model.protocol.layout import slot_has_the_wrong_parent
from protocol_model.protocol.model import define_pool
from protocol_model.spec import Property, Safety
from protocol_model.spec.definition import Definition

_LAYOUT = Safety("layout", "", [slot_has_the_wrong_parent], slot_has_the_wrong_parent)


def select_properties(
    setup: Setup, asked: Sequence[str | Property], files: Sequence[Path]
) -> list[Property]:
    """Those of a file that is given for its variant count too."""
    own = [each for path in files for each in read_properties(path)]
    own += [each for path in setup.variant_files for each in load(path).properties]
    own += [each for each in asked if not isinstance(each, str)]
    names = [each if isinstance(each, str) else each.name for each in asked]
    known: dict[str, Property] = {}
    for each in (*builtin_properties(), *builtin_questions(), *own):
        if known.setdefault(each.name, each) is not each:
            raise BadInput(f"two properties are named {each.name}", *each.origin)
    usual = setup.properties or [each.name for each in builtin_properties()]
    names = list(dict.fromkeys(names or [*usual, *(each.name for each in own)]))
    if unknown := [name for name in names if name not in known]:
        raise BadInput(
            f"unknown property {unknown[0]}. `check-protocol list` names them all; your own need "
            "--properties FILE, and those of quotas and fair share a scenario with submit files"
        )
    return [known[name] for name in names]


def definition_of(
    setup: Setup,
    props: Sequence[Property],
    files: Sequence[Path],
    *,
    is_derived: bool = False,
    of_any_size: bool = False,
) -> Definition:
    """A variant need not change a pool that is derived from the one that was asked for."""
    with blaming([*setup.variant_files, *files]):
        definition = define_pool(
            setup.pool, setup.variants, [*props, _LAYOUT], of_any_size=of_any_size
        )
    if not is_derived:
        extension.refuse_unused(setup.variants, definition)
    return replace(definition, properties=props)


def with_warnings(setup: Setup, definition: Definition, files: Sequence[Path]) -> Setup:
    more = extension.warnings(setup.variants, definition, files)
    return replace(setup, warnings=tuple(dict.fromkeys([*setup.warnings, *more])))
