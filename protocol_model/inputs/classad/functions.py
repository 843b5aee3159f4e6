"""ClassAd functions on terms, after classad/fnCall.cpp and condor_utils/compat_classad.cpp."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import z3

from protocol_model.inputs.classad import concrete, strings
from protocol_model.inputs.classad.logic import Number, all_of, any_of, either, negate
from protocol_model.inputs.classad.operators import Context, strict
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED
from protocol_model.inputs.classad.terms import (
    LARGEST_UNKNOWN,
    Kind,
    Term,
    first,
    list_of,
    term,
    uninterpreted,
    whole_number,
)

_TYPE_TESTS = {
    "isundefined": Kind.UNDEFINED,
    "iserror": Kind.ERROR,
    "isboolean": Kind.BOOLEAN,
    "isinteger": Kind.INTEGER,
    "isreal": Kind.REAL,
    "isstring": Kind.STRING,
    "islist": Kind.LIST,
}


def unfollowed(context: Context, name: str, *arguments: Term) -> Term:
    return context.guess(name, arguments, Kind.ANY, True)


def _type_test(_: Context, name: str, argument: Term) -> Term:
    return term(argument.is_a(_TYPE_TESTS[name]))


def _nearest(real: Number) -> Number:
    """rint: a half goes to the even neighbour."""
    above = z3.ToInt(real + 0.5)
    return either(all_of(z3.ToReal(above) == real + 0.5, above % 2 == 1), above - 1, above)


_ROUNDINGS: dict[str, Callable[[Number], Number]] = {
    "floor": z3.ToInt,
    "ceil": lambda real: -z3.ToInt(-real),
    "ceiling": lambda real: -z3.ToInt(-real),
    "round": _nearest,
}


def _convert(context: Context, name: str, argument: Term) -> Term:
    if name in _ROUNDINGS:
        rounded = _ROUNDINGS[name](argument.as_real)
        number = either(argument.is_a(Kind.REAL), rounded, argument.whole)
    else:
        number = argument.as_real if name == "real" else argument.as_integer
    parsed = argument.is_a(Kind.STRING | Kind.OTHER)
    kind = Kind.REAL if name == "real" else Kind.INTEGER
    return first(
        (argument.is_number, number if name == "real" else _converted(number, argument)),
        (parsed, context.guess(name, [argument], kind | Kind.ERROR, parsed)),
        (name not in _ROUNDINGS and argument.is_a(Kind.UNDEFINED), UNDEFINED),
        otherwise=ERROR,
    )


def _converted(number: Number, argument: Term, bits: int = 64) -> Term:
    from_real = LARGEST_UNKNOWN if Kind.REAL in argument.kinds else 0
    return whole_number(number, max(argument.reach, from_real), bits)


def _c_int(_: Context, __: str, argument: Term) -> Term:
    return strict([argument], (argument.is_number, _converted(argument.as_integer, argument, 32)))


def _c_float(context: Context, _: str, argument: Term) -> Term:
    exact = argument.as_real
    error = uninterpreted("rounding to float", z3.RealSort(), [exact])
    fits = all_of(argument.is_a(Kind.INTEGER | Kind.BOOLEAN), z3.Abs(exact) <= 2**24)
    rounds = all_of(argument.is_number, negate(fits), z3.Abs(error) * 2**24 <= z3.Abs(exact))
    context.inexact("the last bit of a float is not followed", all_of(rounds, error != 0))
    return strict([argument], (argument.is_number, either(rounds, exact + error, exact)))


def _bool(context: Context, name: str, argument: Term) -> Term:
    time = argument.is_a(Kind.OTHER)
    return strict(
        [argument],
        (argument.is_number, argument.is_true),
        (context.operate("==", argument, "true").is_true, True),
        (context.operate("==", argument, "false").is_true, False),
        (argument.is_a(Kind.STRING), UNDEFINED),
        (time, context.guess(name, [argument], Kind.BOOLEAN | Kind.ERROR, time)),
    )


def _quantize(context: Context, name: str, amount: Term, steps: Term) -> Term:
    sizes = steps.constant if isinstance(steps.constant, tuple) else (steps.constant,)
    integers = [size for size in sizes if type(size) is int and size > 0]
    if not integers or len(integers) < len(sizes):
        return unfollowed(context, name, amount, steps)
    step = integers[-1]
    listed = integers if isinstance(steps.constant, tuple) else []
    multiple = context.operate(
        "*", context.operate("/", context.operate("+", amount, step - 1), step), step
    )
    real_multiple = context.operate(
        "*", context.operate("ceiling", context.operate("/", amount, float(step))), float(step)
    )
    parsed = amount.is_a(Kind.STRING | Kind.OTHER)
    return first(
        (parsed, context.guess(name, [amount, steps], Kind.NUMBER | Kind.ERROR, parsed)),
        *((context.operate("<=", amount, size).is_true, size) for size in listed),
        (amount.is_a(Kind.INTEGER), multiple),
        (amount.is_number, real_multiple),
        otherwise=ERROR,
    )


def _aggregate(context: Context, name: str, numbers: Term) -> Term:
    if numbers.items is None:
        return unfollowed(context, name, numbers)
    result = term(UNDEFINED)
    for item in numbers.items:
        if name == "sum":
            combined = context.operate("+", result, item)
        else:
            better = context.operate("<" if name == "min" else ">", item, result).is_true
            combined = first((better, item), otherwise=result)
        result = first(
            (item.is_a(Kind.UNDEFINED), result),
            (negate(item.is_number), ERROR),
            (result.is_a(Kind.UNDEFINED), item),
            otherwise=combined,
        )
    if name == "sum":
        result = context.operate("?:", result, 0)
    else:
        result = _maybe_promoted(context, result, numbers.items)
    return strict([numbers], (numbers.is_a(Kind.LIST), result))


def _maybe_promoted(context: Context, extreme: Term, items: Sequence[Term]) -> Term:
    """25.7 gives the least or greatest item as it is; 25.14 gives the widest type in the list."""
    any_real = any_of(*(item.is_a(Kind.REAL) for item in items))
    to_real = all_of(any_real, extreme.is_a(Kind.INTEGER | Kind.BOOLEAN))
    to_integer = extreme.is_a(Kind.BOOLEAN)
    context.inexact("the type of the result depends on the release", any_of(to_real, to_integer))
    promotes = z3.Bool("min and max promote")
    return first(
        (all_of(promotes, to_real), extreme.as_real),
        (all_of(promotes, to_integer), extreme.whole),
        otherwise=extreme,
    )


def _member(context: Context, name: str, wanted: Term, among: Term) -> Term:
    blind = name == "member"
    is_list = among.is_a(Kind.LIST)
    hidden = all_of(is_list, among.items is None or wanted.is_a(Kind.OTHER))
    test = "==" if blind else "=?="
    found = any_of(*(context.operate(test, item, wanted).is_true for item in among.items or ()))
    return first(
        (any_of(among.is_a(Kind.UNDEFINED), blind and wanted.is_a(Kind.UNDEFINED)), UNDEFINED),
        (any_of(negate(is_list), wanted.is_a(Kind.LIST), blind and wanted.is_a(Kind.ERROR)), ERROR),
        (hidden, context.guess(name, [wanted, among], Kind.BOOLEAN | Kind.ERROR, hidden)),
        otherwise=found,
    )


def _size(context: Context, name: str, argument: Term) -> Term:
    counted = argument.items is not None and argument.is_a(Kind.LIST)
    hidden = all_of(argument.is_a(Kind.STRING | Kind.LIST | Kind.OTHER), negate(counted))
    length = context.guess(name, [argument], Kind.INTEGER | Kind.ERROR, hidden)
    return strict(
        [argument],
        (counted, len(argument.items or ())),
        (all_of(argument.is_a(Kind.OTHER), length.is_a(Kind.ERROR)), ERROR),
        (context.operate("=?=", argument, "").is_true, 0),
        (hidden, z3.Abs(length.whole)),
    )


def _concatenate(context: Context, name: str, *parts: Term) -> Term:
    """strcat, and string: the first part that is UNDEFINED or ERROR is the result."""
    cases: list[tuple[Any, Any]] = []
    for part in parts:
        cases += [(part.is_a(Kind.UNDEFINED), UNDEFINED), (part.is_a(Kind.ERROR), ERROR)]
    if len(parts) == 1 and (is_string := parts[0].is_a(Kind.STRING)) is not False:
        same = Term({Kind.STRING: True}, folded=parts[0].folded, spelling=parts[0].spelling)
        cases.append((is_string, same))
    rest = negate(any_of(*(when for when, _ in cases)))
    return first(*cases, otherwise=context.guess(name, parts, Kind.STRING, rest))


def _change_case(context: Context, name: str, argument: Term) -> Term:
    text = _concatenate(context, "string", argument)
    spelling = z3.IntVal(strings.LOWER_CASE if name == "tolower" else strings.UPPER_CASE)
    changed = Term({Kind.STRING: True}, folded=text.folded, spelling=spelling)
    return strict([text], (text.is_a(Kind.STRING), changed))


def _substr(context: Context, name: str, text: Term, *bounds: Term) -> Term:
    arguments = [text, *bounds]
    usable = all_of(text.is_a(Kind.STRING), *(bound.is_a(Kind.INTEGER) for bound in bounds))
    return first(
        (any_of(*(argument.is_a(Kind.UNDEFINED) for argument in arguments)), UNDEFINED),
        (usable, context.guess(name, arguments, Kind.STRING, usable)),
        otherwise=ERROR,
    )


def _regexp(context: Context, name: str, *arguments: Term) -> Term:
    pattern = arguments[0].constant
    compiles = pattern is not None and isinstance(concrete.apply(name, [pattern, ""]), bool)
    kinds = Kind.BOOLEAN if compiles else Kind.BOOLEAN | Kind.ERROR
    usable = all_of(*(argument.is_a(Kind.STRING) for argument in arguments))
    return strict(arguments, (usable, context.guess(name, arguments, kinds, usable)))


def _split_at(context: Context, name: str, argument: Term) -> Term:
    usable = argument.is_a(Kind.STRING)
    halves = [context.guess(f"{name}[{half}]", [argument], Kind.STRING, usable) for half in (0, 1)]
    return first((usable, list_of(halves)), otherwise=ERROR)


def _string_list_member(context: Context, name: str, wanted: Term, among: Term) -> Term:
    usable = all_of(*(side.is_a(Kind.STRING | Kind.UNDEFINED) for side in (wanted, among)))
    # Empty entries and other white space are left to the general case.
    if isinstance(among.constant, str) and re.fullmatch(
        r"[^\s,]+(( *, *| +)[^\s,]+)*", among.constant
    ):
        test = "=?=" if name == "stringlistmember" else "=="
        entries = among.constant.replace(",", " ").split()
        found = term(any_of(*(context.operate(test, wanted, entry).is_true for entry in entries)))
    else:
        found = context.guess(name, [wanted, among], Kind.BOOLEAN, usable)
    return first(
        (negate(usable), ERROR),
        (all_of(wanted.is_a(Kind.UNDEFINED), among.is_a(Kind.UNDEFINED)), UNDEFINED),
        (among.is_a(Kind.UNDEFINED), False),
        otherwise=found,
    )


def _with(
    translate: Callable[..., Term], counts: tuple[int, ...], *names: str
) -> dict[tuple[str, int], Callable[..., Term]]:
    return {(name, count): translate for name in names for count in counts}


# By name and number of arguments.
FUNCTIONS = {
    **_with(_type_test, (1,), *_TYPE_TESTS),
    **_with(_convert, (1,), "int", "real", *_ROUNDINGS),
    **_with(_c_int, (1,), "c_int"),
    **_with(_c_float, (1,), "c_float"),
    **_with(_bool, (1,), "bool"),
    **_with(_quantize, (2,), "quantize"),
    **_with(_aggregate, (1,), "min", "max", "sum"),
    **_with(_member, (2,), "member", "identicalmember"),
    **_with(_size, (1,), "size"),
    **_with(_concatenate, (1,), "string"),
    **_with(_concatenate, tuple(range(1, 33)), "strcat"),
    **_with(_change_case, (1,), "tolower", "toupper"),
    **_with(_substr, (2, 3), "substr"),
    **_with(_regexp, (2, 3), "regexp"),
    **_with(_split_at, (1,), "splitusername", "splitslotname"),
    **_with(_string_list_member, (2,), "stringlistmember", "stringlistimember"),
}
