"""Operators and functions on constants, computed by HTCondor's own library."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import c_float, c_int32
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, Constant, spell

# Their result depends on the values of their arguments alone: not on the clock, chance, the time
# zone or a map file.
PURE_FUNCTIONS = frozenset(
    """
    isundefined iserror isstring isinteger isreal islist isclassad isboolean isabstime isreltime
    member identicalmember size sum avg min max anycompare allcompare
    int real string bool floor ceil ceiling round pow quantize interval
    strcat join toupper tolower substr strcmp stricmp split splitusername splitslotname
    versioncmp versionle versionlt versionge versiongt versioneq version_in_range
    regexp regexpmember regexps replace replaceall
    stringlistsize stringlistsum stringlistavg stringlistmin stringlistmax stringlistmember
    stringlistimember stringlistsintersect stringlistsubsetmatch stringlistisubsetmatch
    stringlist_regexpmember c_int c_float
    """.split()  # noqa: SIM905
)
# Their result depends also on the machine that calls them: its clock, time zone, users or maps.
LOCAL_FUNCTIONS = frozenset(
    """
    currenttime timezoneoffset daytime abstime reltime formattime splittime getyear getmonth
    getdayofyear getdayofmonth getdayofweek getdays gethours getminutes getseconds usermap userhome
    """.split()  # noqa: SIM905
)
_SPELL_LISTS = frozenset({"string", "strcat", "toupper", "tolower", "strcmp", "stricmp"})


def apply(operation: str, arguments: Sequence[Constant]) -> Constant | None:
    """The result of an operator or a pure function; None if the library gives up on it."""
    if operation in ("c_int", "c_float"):
        return _narrowed(operation, *arguments) if len(arguments) == 1 else ERROR
    lists = sum(isinstance(argument, tuple) for argument in arguments)
    if (lists and operation in _SPELL_LISTS) or (lists == 2 and operation in ("=?=", "=!=")):
        return None  # These tell lists apart by how they were written, which we have not kept.
    texts = [_source(argument) for argument in arguments]
    if operation in PURE_FUNCTIONS:
        return _evaluate(f"{operation}({','.join(texts)})")
    if operation == "[]":
        return _evaluate("({})[{}]".format(*texts))
    if len(texts) == 1:
        return _evaluate(f"{operation}({texts[0]})")
    return _evaluate(f"({texts[0]}) {operation} ({texts[1]})")


def _narrowed(function: str, value: Constant) -> Constant | None:
    """Two functions of our own: the number that a daemon gets in a C int, or in a C float."""
    if not isinstance(value, int | float):
        return UNDEFINED if value is UNDEFINED else ERROR
    if function == "c_float":
        return c_float(value).value
    return c_int32(int(value)).value if math.isfinite(value) and abs(value) <= 2**63 else None


@cache
def library() -> Any:
    """classad2, set up as it is in a daemon."""
    # htcondor2 turns on MY, CurrentTime, the stringList functions and the like. Its import reads
    # a config, which could run commands or end the process, so it is given an empty one.
    environment = {
        name: value for name, value in os.environ.items() if not name.upper().startswith("_CONDOR_")
    } | {"CONDOR_CONFIG": "ONLY_ENV", "_CONDOR_USER_CONFIG_FILE": "", "_CONDOR_NO_DNS": "true"}
    try:
        with _environment(environment):
            import_module("htcondor2")
    except ImportError:
        raise BadInput(
            "ClassAd expressions need the htcondor package, which exists for Linux only"
        ) from None
    return import_module("classad2")


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


def _source(value: Constant) -> str:
    """A value in classad2's syntax, which has C's escapes where a config file has none."""
    if isinstance(value, tuple):
        return f"{{{','.join(map(_source, value))}}}"
    return spell(value.replace("\\", "\\\\") if isinstance(value, str) else value)


@lru_cache(maxsize=4096)
def _evaluate(source: str) -> Constant | None:
    classad2 = library()
    try:
        return _constant(classad2.ExprTree(source))
    except (classad2.ClassAdException, RuntimeError, UnicodeError):
        return None


def _constant(result: Any) -> Constant:
    classad2 = library()
    if isinstance(result, classad2.ExprTree):
        result = result.eval()
    if isinstance(result, classad2.Value):
        return UNDEFINED if result is classad2.Value.Undefined else ERROR
    if isinstance(result, list):
        return tuple(map(_constant, result))
    scalar: Constant = result
    return scalar
