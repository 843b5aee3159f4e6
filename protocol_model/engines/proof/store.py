"""The lemmas for any size, as they are kept for the next run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from protocol_model.engines.lemma_file import LemmaFile
from protocol_model.engines.proof.invariants import Invariant, open_sorts
from protocol_model.engines.proof.patterns import complete
from protocol_model.spec import terms
from protocol_model.spec.definition import Definition
from protocol_model.spec.terms import Among, Const, Op, Param, Quantified, Read, Term
from protocol_model.spec.types import NOTHING, Sort, type_name


class LemmaStore:
    """Models with the same variables and actions share a file."""

    def __init__(self, folder: Path | None, definition: Definition) -> None:
        self._variables = {each.name: each for each in definition.domains}
        kinds = [
            bool,
            int,
            NOTHING,
            *definition.instance.members,
            *(v.type for v in definition.domains),
        ]
        self._types: dict[str, Any] = {type_name(each): each for each in kinds}
        self._open = open_sorts(definition)
        names = (
            [each.name for each in definition.variables],
            [each.name for each in definition.paths],
        )
        self._file = LemmaFile(folder, names)

    def read(self) -> list[Invariant]:
        return self._file.read(self._lemma)

    def write(self, lemmas: Sequence[Invariant]) -> None:
        self._file.write([_entry(each.never) for each in lemmas if each.situation is None])

    def _lemma(self, entry: Any) -> Invariant:
        if (never := self._term(entry)).free or never.type is not bool:
            raise ValueError(entry)
        return Invariant(never, self._example(never))

    def _example(self, never: Term) -> Term:
        members: list[Param] = []
        while (
            isinstance(never, Quantified) and never.op is Op.OR and never.param.type in self._open
        ):
            members.append(never.param)
            never = never.body
        return terms.bind(never, complete({}, members))

    def _term(self, entry: Any) -> Term:
        match entry:
            case ["const", kind, int(value)]:
                return terms.const(self._types[kind], value)
            case ["member", kind, str(name)] if isinstance(self._types[kind], Sort):
                return terms.param(self._types[kind], name)
            case ["read", name, *index] if len(index) == len(self._variables[name].per):
                return terms.read(self._variables[name], tuple(map(self._term, index)))
            case ["among", inner, *values]:
                return terms.among(self._term(inner), frozenset(map(int, values)))
            case ["over", op, member, body] if isinstance(bound := self._term(member), Param):
                return terms.quantify(Op[op], bound, self._term(body))
            case ["apply", op, *args]:
                return terms.apply(Op[op], *map(self._term, args))
        raise ValueError(entry)


def _entry(term: Term) -> list[Any]:
    match term:
        case Const():
            return ["const", type_name(term.type), term.value]
        case Param():
            return ["member", term.type.name, term.name]
        case Read():
            return ["read", term.variable.name, *map(_entry, term.index)]
        case Among():
            return ["among", _entry(term.term), *sorted(term.values)]
        case Quantified():
            return ["over", term.op.name, _entry(term.param), _entry(term.body)]
    return ["apply", term.op.name, *map(_entry, term.args)]
