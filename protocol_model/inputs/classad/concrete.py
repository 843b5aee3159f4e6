"""Operators and functions on constants, computed by HTCondor's own library."""

from collections.abc import Sequence
from functools import cache, lru_cache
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
    stringlist_regexpmember
    """.split()  # noqa: SIM905
)


def apply(operation: str, arguments: Sequence[Constant]) -> Constant | None:
    """The result of an operator or a pure function; None if the library gives up on it."""
    texts = [_source(argument) for argument in arguments]
    if operation in PURE_FUNCTIONS:
        return _evaluate(f"{operation}({','.join(texts)})")
    if operation == "[]":
        return _evaluate("({})[{}]".format(*texts))
    if len(texts) == 1:
        return _evaluate(f"{operation}({texts[0]})")
    return _evaluate(f"({texts[0]}) {operation} ({texts[1]})")


@cache
def library() -> Any:
    """classad2, set up as it is in a daemon."""
    try:
        import classad2
    except ImportError:
        raise BadInput(
            "ClassAd expressions need the htcondor package, which exists for Linux only"
        ) from None
    # Reading an old-style ad turns on MY, CurrentTime, the stringList functions and the like.
    # Importing htcondor2 would too, but that reads this machine's config and may run commands.
    classad2.parseOne("A = 1", classad2.ParserType.Old)
    return classad2


def _source(value: Constant) -> str:
    """A value in classad2's syntax, which has C's escapes where a config file has none."""
    if isinstance(value, tuple):
        return f"{{{','.join(map(_source, value))}}}"
    return spell(value.replace("\\", "\\\\") if isinstance(value, str) else value)


@lru_cache(maxsize=4096)
def _evaluate(source: str) -> Constant | None:
    try:
        return _constant(library().ExprTree(source))
    except (library().ClassAdException, RuntimeError, UnicodeError):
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
