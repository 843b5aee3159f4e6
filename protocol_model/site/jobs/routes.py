"""Transforms in the old form of a job router's route: a ClassAd with `set_Name` and its like.
(xform_utils.cpp: ConvertClassadJobRouterRouteToXForm)"""

import re

from protocol_model.inputs.classad import syntax
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Literal, Node, Reference, unparse
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.site.jobs.draft import is_expression

MAX_INLINED = 20

_VERBS = {"copy_": "COPY", "delete_": "DELETE", "set_": "SET", "eval_set_": "EVALSET"}
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|/\*.*?\*/|//[^\n]*', re.DOTALL)


def as_statements(text: str) -> str:
    """The same transform in the native form. The rules go by kind, and then by name."""
    # This is the new ClassAd syntax, in which a backslash escapes a backslash.
    text = _STRING_OR_COMMENT.sub(lambda found: (found[1] or " ").replace("\\\\", "\\"), text)
    if not is_expression(text) or not isinstance(route := parse(text), syntax.Record):
        return UNKNOWN
    fields = dict(
        sorted(
            zip(map(str.lower, route.names), route.values, strict=True), key=lambda each: each[0]
        )
    )
    lines = []
    if "requirements" in fields:
        lines.append(f"REQUIREMENTS {unparse(_inlined(fields['requirements'], fields))}")
    for prefix, verb in _VERBS.items():
        for key, node in fields.items():
            if key.startswith(prefix):
                lines.append(f"{verb} {key.removeprefix(prefix)} {_argument(verb, node, fields)}")
    return "\n".join(lines)


def _argument(verb: str, node: Node, fields: dict[str, Node]) -> str:
    match verb, node:
        case "COPY", Literal(str(name)):
            return name
        case "COPY", _:
            return UNKNOWN
        case "EVALSET", _ if any(_is_own(each, fields) for each in syntax.references(node)):
            return unparse(_inlined(node, fields))
    return "" if verb == "DELETE" else unparse(node)


def _is_own(reference: Reference, fields: dict[str, Node]) -> bool:
    return reference.scope != "TARGET" and reference.name.lower() in fields


def _inlined(node: Node, fields: dict[str, Node]) -> Node:
    """The route's own attributes are filled in, and TARGET is the job."""
    budget = iter(range(MAX_INLINED))

    def rewritten(part: Node) -> Node:
        if not isinstance(part, Reference):
            return syntax.with_children(part, rewritten)
        if not _is_own(part, fields):
            return Reference(part.name) if part.scope == "TARGET" else part
        is_affordable = next(budget, None) is not None
        return rewritten(fields[part.name.lower()]) if is_affordable else syntax.Call("eval", ())

    return rewritten(node)
