"""The macro functions, such as `$INT()` and `$CHOICE()`. (config.cpp: evaluate_macro_func)"""

import math
import re
from collections.abc import Callable
from typing import Protocol

from protocol_model.inputs.config.stand_ins import ENVIRONMENT, RANDOM

MAX_TYPED_CHARACTERS = 2_000


class BadMacro(Exception):
    """Its text follows a knob's name, and quotes no value: configs hold passwords."""


class Arguments(Protocol):
    def knob(self, name: str) -> str | None:
        """Its expanded text, or None if there is no such knob."""

    def rests_on(self, cause: str) -> None: ...


def call(function: str, body: str, arguments: Arguments) -> str:
    try:
        if function.startswith("F"):
            return _file_name(function[1:].lower(), _knob_or_text(body, arguments))
        return _FUNCTIONS[function](body, arguments)
    except (ValueError, IndexError):
        raise BadMacro(f"has a macro function, ${function}(), with a bad argument") from None


def constant(text: str) -> object:
    """The value of an expression that refers to no ad, or None."""
    if (word := text.strip().lower()) in ("true", "false"):
        return word == "true"
    if re.fullmatch(r"[+-]?[0-9]{1,18}", word):
        return int(word)
    if re.fullmatch(r"[+-]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(e[+-]?[0-9]+)?", word):
        return float(word)
    if len(text) > MAX_TYPED_CHARACTERS:
        return None
    from protocol_model.inputs.classad.concrete import library

    classad2 = library()
    try:
        return classad2.ExprTree(text).eval()
    except (classad2.ClassAdException, ValueError):
        return None


def as_number(value: object) -> float | None:
    """classad2's Undefined and Error are integers to Python."""
    if isinstance(value, int | float) and type(value) in (bool, int, float):
        return value if math.isfinite(value) else None
    return None


def _knob_or_text(text: str, arguments: Arguments) -> str:
    value = arguments.knob(text)
    return text if value is None else value


def _evaluate(text: str, arguments: Arguments) -> object:
    if re.search(r"\b((random|time)\s*\(|CurrentTime\b)", text, re.IGNORECASE):
        arguments.rests_on(RANDOM)
        text = re.sub(r"(?i)\brandom\s*\(", "0 * random(", text)
    return constant(text)


def _number(text: str, arguments: Arguments) -> float:
    if (number := as_number(_evaluate(_knob_or_text(text, arguments), arguments))) is None:
        raise ValueError
    return number


def _format(template: str, conversions: str, value: object) -> str:
    one = re.fullmatch(r"((?:[^%]|%%)*+%[-+ #0]*+\d{0,3}(?:\.\d{0,3})?)[hl]*(.)([^%]*)", template)
    if not one or one[2] not in conversions:
        raise ValueError
    return "".join(one.groups()) % value


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _env(body: str, arguments: Arguments) -> str:
    arguments.rests_on(ENVIRONMENT)
    _, colon, default = body.partition(":")
    return default if colon else "UNDEFINED"


def _random_choice(body: str, arguments: Arguments) -> str:
    arguments.rests_on(RANDOM)
    listed = arguments.knob(body.strip())
    return (_items(body) if listed is None else listed.replace(",", " ").split())[0]


def _random_integer(body: str, arguments: Arguments) -> str:
    arguments.rests_on(RANDOM)
    least, most = map(int, _items(body)[:2])
    if least > most:
        raise ValueError
    return str(least)


def _choice(body: str, arguments: Arguments) -> str:
    first, *choices = (item.strip() for item in body.split(",") if item)
    if len(choices) == 1:
        choices = _items(arguments.knob(choices[0]) or "")
    if (index := int(_number(first, arguments))) < 0:
        raise ValueError
    return choices[index]


def _substring(body: str, arguments: Arguments) -> str:
    name, *bounds = body.split(",", 2)
    start, *length = (int(_number(bound, arguments)) for bound in bounds)
    return (arguments.knob(name) or "")[start:][: length[0] if length else None]


def _integer(body: str, arguments: Arguments) -> str:
    name, _, template = body.partition(",")
    return _format(template or "%d", "diuxXo", int(_number(name, arguments)))


def _real(body: str, arguments: Arguments) -> str:
    name, _, template = body.partition(",")
    text = _format(template or "%.16G", "eEfFgG", _number(name, arguments))
    return f"{text}.0" if template and "." not in text else text


def _string(body: str, arguments: Arguments) -> str:
    name, _, template = body.partition(",")
    value = _evaluate(text := _knob_or_text(name, arguments), arguments)
    return _format(template or "%s", "s", value if isinstance(value, str) else text)


def _eval(body: str, arguments: Arguments) -> str:
    value = _evaluate(_knob_or_text(body, arguments), arguments)
    if value is None or isinstance(value, str):
        return value or ""
    from protocol_model.inputs.classad.concrete import library

    return repr(library().ClassAd({"value": value})).partition("=")[2].strip(" ]")


def _base_name(body: str, arguments: Arguments) -> str:
    name, _, suffix = body.partition(",")
    text, suffix = _file_name("nx", _knob_or_text(name, arguments)), suffix.strip()
    return text[: -len(suffix)] if suffix and text.lower().endswith(suffix.lower()) else text


def _file_name(letters: str, text: str) -> str:
    """Of a path, p is its folders, each d one of them, n its name and x its extension."""
    path = text[1:-1] if re.fullmatch(r"""(["']).*\1""", text) else text
    if "w" in letters or "u" in letters:
        path = path.replace("/", "\\") if "w" in letters else path.replace("\\", "/")
    *folders, file = re.split(r"(?<=/)", path)
    name, extension = re.split(r"(?<=.)(?=\.[^.]*$)|$", file, maxsplit=1)
    if parts := set(letters) & set("pdnx"):
        kept = folders[-letters.count("d") :] if parts & set("pd") else []
        has_name = "n" in parts or ("x" in parts and bool(kept))
        path = "".join(kept) + name * has_name + extension * ("x" in parts)
        if "b" in letters and not has_name:
            path = path.removeprefix(".") if "x" in parts else path.removesuffix("/")
    quote = ("'" if "a" in letters else '"') * ("q" in letters)
    return f"{quote}{path}{quote}"


_FUNCTIONS: dict[str, Callable[[str, Arguments], str]] = {
    "ENV": _env,
    "RANDOM_CHOICE": _random_choice,
    "RANDOM_INTEGER": _random_integer,
    "CHOICE": _choice,
    "SUBSTR": _substring,
    "INT": _integer,
    "REAL": _real,
    "STRING": _string,
    "EVAL": _eval,
    "BASENAME": _base_name,
    "DIRNAME": lambda body, arguments: _file_name("p", _knob_or_text(body, arguments)),
}
FUNCTION_NAMES = "|".join([*(name for name in _FUNCTIONS if name != "ENV"), "F(?i:[pnxdqabfwu])*"])
