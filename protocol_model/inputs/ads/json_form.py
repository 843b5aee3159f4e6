"""Ads as JSON objects, in one list, in several, or one after another."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from protocol_model.errors import BadInput
from protocol_model.inputs.ads.ad import (
    MAX_AD_CHARACTERS,
    Ad,
    Attribute,
    Attributes,
    Malformed,
    Memo,
    refuse_deep_nesting,
)
from protocol_model.inputs.classad.concrete import library
from protocol_model.inputs.classad.syntax import spell

_BETWEEN_ADS = re.compile(r"[\s,\[\]]*")
_EXPRESSION = re.compile(r"/Expr\((.*)\)/", re.DOTALL)
# A number keeps its digits, as bytes: Python would take 1, 1.0 and true for the same key.
_DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode)


def json_ads(texts: Iterable[str], file: str, attributes: Attributes) -> Iterator[Ad]:
    def attribute(pair: tuple[str, Any]) -> Attribute:
        name, value = pair
        return attributes.checked(name, _text(value) if attributes.is_wanted(name) else "")

    read = Memo(attribute)
    for line, fields in _objects(iter(texts), file):
        try:
            found = [
                attribute(pair) if isinstance(pair[1], (list, dict)) else read[pair]
                for pair in fields.items()
            ]
        except Malformed as fault:
            raise BadInput(str(fault), file, line) from None
        if found and (ad := attributes.ad(found, file, line)):
            yield ad


def _objects(texts: Iterator[str], file: str) -> Iterator[tuple[int, dict[str, Any]]]:
    text, at, line, open_lists = "", 0, 1, 0
    while True:
        between = _BETWEEN_ADS.match(text, at)[0]  # type: ignore[index]
        at, line = at + len(between), line + between.count("\n")
        open_lists += between.count("[") - between.count("]")
        if text[at : at + 1] not in ("{", ""):
            raise BadInput("expected an ad, as -json or -long prints it", file, line)
        try:
            fields, end = _DECODER.raw_decode(text, at)
        except RecursionError:
            raise BadInput("the ad is nested too deeply", file, line) from None
        except json.JSONDecodeError as fault:
            if len(text) - at < MAX_AD_CHARACTERS and (more := next(texts, None)) is not None:
                text, at = text[at:] + more, 0
                continue
            if at == len(text) and not open_lists:
                return
            cause = f"the JSON is malformed or cut off: {fault.msg.removesuffix(' at')}"
            raise BadInput(cause, file, line + text.count("\n", at, fault.pos)) from None
        yield line, fields
        at, line = end, line + text.count("\n", at, end)


def _text(value: Any, depth: int = 0) -> str:
    if depth > 50:
        raise Malformed("a value is nested more than 50 levels deep")
    match value:
        case None:
            return "undefined"
        case bytes():
            return value.decode()
        case list():
            return f"{{ {','.join(_text(each, depth + 1) for each in value)} }}"
        case dict():
            return f"[ {'; '.join(f'{k} = {_text(v, depth + 1)}' for k, v in value.items())} ]"
        case str() if found := _EXPRESSION.fullmatch(value):
            return _as_long(found[1])
        case str():
            return spell(value.replace("\n", " ").encode(errors="replace").decode())
    return spell(value)


def _as_long(expression: str) -> str:
    """The two forms differ only in what a backslash in a string means."""
    if "\\" not in expression:
        return expression.replace("\n", " ")
    refuse_deep_nesting(expression)
    classad2 = library()
    try:
        line: str = classad2.ClassAd({"a": classad2.ExprTree(expression)}).printOld()
    except (classad2.ClassAdException, ValueError):
        raise Malformed("an /Expr()/ is no ClassAd expression") from None
    return line.partition("=")[2].strip()
