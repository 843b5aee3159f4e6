"""Makes sure that what a user's files add takes part in a search, or says that it does not."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import load
from protocol_model.spec import Variant
from protocol_model.spec.definition import Definition
from protocol_model.spec.paths import Occurrence
from protocol_model.spec.users_code import is_users
from protocol_model.wording import counted


def _unused(variant: Variant, definition: Definition) -> list[str]:
    calls = [f"nothing calls {old}" for old in variant.replacements if old in definition.unused]
    return calls + [f"{new} cannot happen" for new in variant.additions if new in definition.unused]


def refuse_unused(variants: Sequence[Variant], definition: Definition) -> None:
    own = [variant for variant in variants if is_users(variant.origin.file)]
    for variant in own:
        unused = _unused(variant, definition)
        if len(unused) == len(variant.replacements) + len(variant.additions):
            raise BadInput(
                f"{variant.name} changes nothing in this pool: "
                f"{', and '.join(unused) or 'it replaces no rule and adds no action'}. Does it "
                "need a --scenario or a feature?",
                *variant.origin,
            )
    for variable, values in definition.domains.items():
        file = variable.origin.file
        is_left_out = is_users(file) and not any(each.origin.file == file for each in own)
        if is_left_out and len(values) == 1 and not variable.constant:
            raise BadInput(
                f"nothing changes {variable.name}. Give the variant that does with --bug",
                *variable.origin,
            )
    watched = (watch.situation.event for each in definition.properties for watch in each.watches)
    for event in (each for each in watched if each and is_users(each.origin.file)):
        if not any(each.origin.file == event.origin.file for each in own) and not any(
            isinstance(record, Occurrence) and record.event is event
            for paths in definition.paths.values()
            for path in paths
            for record in path.effects.records
        ):
            cause = f"nothing emits {event}. Give the variant that does with --bug"
            raise BadInput(cause, *event.origin)


def warnings(
    variants: Sequence[Variant], definition: Definition, property_files: Sequence[Path]
) -> Iterator[str]:
    for variant in variants:
        if is_users(variant.origin.file) and (unused := _unused(variant, definition)):
            yield f"Part of {variant.name} has no effect in this pool: {', and '.join(unused)}."
    for sort in definition.instance.members:
        if sort.size:
            proofs = "" if sort.bounded else ", and a proof any number"
            yield f"A search gives the sort {sort.name} {counted(sort.size, 'member')}{proofs}."
    for path in property_files:
        for variant in load(path).variants:
            if variant not in variants:
                yield f"The variant {variant.name} is not applied. To apply it, add --bug {path}."
