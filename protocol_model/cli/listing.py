"""check-protocol list"""

from collections.abc import Iterable
from typing import Any

from protocol_model import protocol
from protocol_model.allocation import bugs as allocation_bugs
from protocol_model.allocation import rules as allocation_rules
from protocol_model.analyses.simulate.situations import named_situations
from protocol_model.cli.delivery import print_json
from protocol_model.cli.options import Format, FormatOption
from protocol_model.cli.pool_options import PropertiesOption
from protocol_model.inputs.python_files import (
    builtin_properties,
    builtin_questions,
    read_properties,
)
from protocol_model.inputs.scenario import builtin_scenarios
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.fixes import FIXES
from protocol_model.report.terminal import console, plain
from protocol_model.report.verdicts import say
from protocol_model.spec.catalogue import modules_of, rules_in


def _entries(things: Iterable[Any], *more: str) -> list[dict[str, str]]:
    """The protocol model and the allocation share some names. Each is listed once."""
    entries: dict[str, dict[str, str]] = {}
    for thing in things:
        entry = {key: str(getattr(thing, key)) for key in ("name", "description", *more)}
        entries.setdefault(entry["name"], entry)
    return list(entries.values())


def command(property_files: PropertiesOption = None, output: FormatOption = Format.TEXT) -> None:
    """Name the properties, situations, scenarios, fixes, bugs, and the replaceable rules."""
    from protocol_model.analyses.outcomes import properties as quota_properties  # It loads slowly.

    own = [each for path in property_files or () for each in read_properties(path)]
    sections = {
        "properties": _entries([*builtin_properties(), *own, *quota_properties.builtin()]),
        "questions": _entries(builtin_questions()),
        "situations": _entries(named_situations(property_files or ()).values()),
        "scenarios": _entries(builtin_scenarios().values()),
        "fixes": _entries(FIXES.values()),
        "bugs": _entries([*BUGS.values(), *allocation_bugs.BUGS.values()], "scenario"),
        "rules": _entries(
            rules_in([*modules_of(protocol), allocation_rules]), "module", "parameters"
        ),
    }
    if output is Format.JSON:
        print_json(sections)
        return
    out = console()
    for title, entries in sections.items():
        out.print(plain(title.title(), "bold underline"))
        for entry in entries:
            where = f" (--scenario {entry['scenario']})" if "scenario" in entry else ""
            if "module" in entry:
                where = f"({entry['parameters']}), from {entry['module'].rpartition('.')[0]}"
            out.print(plain(f"  {entry['name']}", "bold") + plain(where))
            say(out, entry["description"], indent=" " * 6)
        out.print()
