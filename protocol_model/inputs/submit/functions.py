"""Macro functions such as $INT() and $Fn(). (config.cpp: evaluate_macro_func)"""

import posixpath
import re
from collections.abc import Callable

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.decide import decide
from protocol_model.inputs.classad.syntax import Scalar

UNKNOWN = "\0"
"""Stands for text that the files do not decide, such as $ENV(HOME). No file may hold it."""

_FUNCTION = re.compile(
    r"ENV|RANDOM_CHOICE|RANDOM_INTEGER|CHOICE|SUBSTR|INT|REAL|STRING|EVAL|BASENAME|DIRNAME"
    r"|F[fpduwnxbqaFPDUWNXBQA]*"
)
_FORMAT = re.compile(r"([^%]*%[-+ #0]*\d{0,3}(?:\.\d{1,3})?)l{0,2}([a-zA-Z][^%]*)")


def is_function(name: str) -> bool:
    return bool(_FUNCTION.fullmatch(name))


def call(function: str, body: str, macro: Callable[[str], str | None]) -> str:
    """`macro` gives a macro's expanded text. A bad argument raises ValueError or one of its kin."""
    if function in ("ENV", "EVAL") or function.startswith("RANDOM") or UNKNOWN in body:
        return UNKNOWN
    if "(" in body:  # HTCondor ends a call at the first closing bracket.
        return UNKNOWN
    first, *rest = map(str.strip, body.split(","))

    def operand(name: str) -> str:
        return name if (text := macro(name)) is None else text

    if any(UNKNOWN in operand(name) for name in [first, *rest]):
        return UNKNOWN
    match function:
        case "CHOICE":
            choices = rest if rest[1:] else operand(rest[0]).split(",")
            if (index := integer(operand(first))) < 0:
                raise IndexError(index)
            return choices[index].strip()
        case "SUBSTR":
            start, *length = (integer(operand(name)) for name in rest)
            return (macro(first) or "")[start:][: length[0] if length else None]
        case "INT":
            return _formatted(rest, "%d", integer(operand(first)))
        case "REAL":
            text = _formatted(rest, "%.16G", float(_number(operand(first))))
            return text if not rest or "." in text else f"{text}.0"
        case "STRING":
            value = constant(text := operand(first))
            return _formatted(rest, "%s", value if isinstance(value, str) else text)
    return UNKNOWN if rest else _file_name_parts(function, macro(first) or "")


def constant(text: str) -> Scalar | None:
    """The value of an expression that needs no ad, if it is one."""
    try:
        return decide(text, {}, {})
    except BadInput:
        return None


def integer(text: str) -> int:
    """As HTCondor reads a whole number, which may be an expression. (string_is_long_param)"""
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,18}", text) else int(_number(text))


def boolean(text: str) -> bool:
    word = text.lower()
    return word == "true" if word in ("true", "false") else bool(_number(text))


def _number(text: str) -> float:
    if not isinstance(value := constant(text), int | float):
        raise ValueError("not a number")
    return value


def _formatted(given: list[str], default: str, value: object) -> str:
    if not (form := _FORMAT.fullmatch(",".join(given) or default)):
        raise ValueError("not a format")
    return (form[1] + form[2]) % value


def _file_name_parts(function: str, path: str) -> str:
    options = {"BASENAME": "nx", "DIRNAME": "p"}.get(function, function[1:].lower())
    if set(options) - set("pnxq") or "\\" in path or {*options} - {"q"} == {"p", "x"}:
        return UNKNOWN
    path = path.strip('"')
    name = posixpath.basename(path)
    stem, dot, ending = name.rpartition(".") if "." in name else (name, "", "")
    parts = {"p": path.removesuffix(name), "n": stem, "x": dot + ending}
    text = "".join(parts[each] for each in parts if each in options or not options.strip("q"))
    return f'"{text}"' if "q" in options else text
