"""check-protocol export"""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from protocol_model.analyses import scope
from protocol_model.analyses.check import definition_of, select_properties
from protocol_model.analyses.pools import PoolOptions, Setup, set_up
from protocol_model.analyses.slot_diagram import slot_transitions
from protocol_model.cli.delivery import print_json, reports_first
from protocol_model.cli.options import Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption, PropertyOption, takes_pool
from protocol_model.engines.promela import promela
from protocol_model.errors import BadInput
from protocol_model.report.slot_diagram import slot_diagram
from protocol_model.spec import Safety
from protocol_model.spec.system import System


class Language(StrEnum):
    PROMELA = "promela"
    DIAGRAM = "diagram"


@takes_pool()
def command(
    pool: PoolOptions,
    language: Annotated[Language, typer.Argument(help="promela for SPIN; diagram in Markdown.")],
    properties: PropertyOption = None,
    property_files: PropertiesOption = None,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Print a pool's model for another checker, or its slots' state diagram."""
    setup = set_up(pool)
    if language is Language.DIAGRAM:
        file, props = "slot-states.md", []
        model = slot_diagram(slot_transitions(definition_of(setup, (), ())))
    else:
        file, props = "model.pml", _safety(setup, properties or (), property_files or ())
        notes = [scope.describe(setup), *setup.gaps]
        model = promela(System(definition_of(setup, props, property_files or ())), notes)
    with reports_first(out, lambda folder: {folder / file: model}):
        if output is Format.JSON:
            names = [prop.name for prop in props]
            print_json({"language": language, "properties": names, "model": model})
        else:
            print(model, end="")


def _safety(setup: Setup, names: Sequence[str], files: Sequence[Path]) -> list[Safety]:
    chosen = select_properties(setup, names, files)
    if names and (others := [each for each in chosen if not isinstance(each, Safety)]):
        raise BadInput(f"{others[0].name} is no safety property, and only those are exported")
    return [each for each in chosen if isinstance(each, Safety)]
