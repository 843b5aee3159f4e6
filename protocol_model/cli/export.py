"""check-protocol export"""

import json
from enum import StrEnum
from typing import Annotated

import typer

from protocol_model.analyses import scope
from protocol_model.analyses.check import definition_of, select_properties
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.cli.options import Format, FormatOption, OutOption
from protocol_model.cli.pool_options import PropertiesOption, PropertyOption, takes_pool
from protocol_model.engines.promela import promela
from protocol_model.errors import BadInput
from protocol_model.report.files import write_file
from protocol_model.spec import Safety
from protocol_model.spec.system import System


class Language(StrEnum):
    PROMELA = "promela"


@takes_pool()
def command(
    pool: PoolOptions,
    language: Annotated[Language, typer.Argument(help="promela is the language of SPIN.")],
    properties: PropertyOption = None,
    property_files: PropertiesOption = None,
    out: OutOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Print a pool's model and its safety properties for another checker."""
    setup, files = set_up(pool), property_files or ()
    chosen = select_properties(setup, properties or (), files)
    if properties and (others := [each for each in chosen if not isinstance(each, Safety)]):
        raise BadInput(f"{others[0].name} is no safety property, and only those are exported")
    claims = [each for each in chosen if isinstance(each, Safety)]
    notes = [scope.describe(setup), *(f"{knob} is not modelled." for knob in setup.unmodelled)]
    model = promela(System(definition_of(setup, claims, files)), notes)
    if out:
        write_file(out / "model.pml", model)
    if output is Format.JSON:
        names = [claim.name for claim in claims]
        print(json.dumps({"language": language, "properties": names, "model": model}, indent=2))
    else:
        print(model, end="")
    raise typer.Exit(0)
