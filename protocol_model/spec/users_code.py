"""Makes the Python that a user writes mean, for the model's values, what it seems to say.

No class can define what `is` does, so the user's functions are compiled again, with `==` in its
place wherever a value of the model is compared. `slips.py` has that pass.
"""

import ast
import dis
import linecache
import random
import sysconfig
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from weakref import WeakSet

from protocol_model.spec.slips import HELPERS, Translator, helpers
from protocol_model.spec.types import ModelError, Origin
from protocol_model.spec.variables import Variable

_NOT_THE_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    str(Path(__file__).parents[1]) + "/",
    "<frozen",
)
_UNREPEATABLE = (random, random.random, random.choice, random.randint, time, time.time)
_prepared: WeakSet[FunctionType] = WeakSet()


def is_users(file: str) -> bool:
    return not file.startswith(_NOT_THE_USERS)


def origin_of(function: object) -> Origin | None:
    code = getattr(function, "__code__", None)
    return code and Origin(code.co_filename, code.co_firstlineno)


def prepare(function: object) -> None:
    """Recompile the function, and every function of the user's that it can name."""
    if isinstance(function, partial):
        prepare(function.func)
    elif callable(function) and not isinstance(function, FunctionType):
        for name in ("original", "predicate", "__func__", "__wrapped__"):
            prepare(getattr(function, name, None))
    if not isinstance(function, FunctionType) or function in _prepared:
        return
    _prepared.add(function)
    if is_users(function.__code__.co_filename):
        _refuse_python_state(function)
        named = list(_named_by(function))
        function.__globals__[HELPERS] = helpers
        function.__code__ = _recompiled(function.__code__)
        for each in named:
            prepare(each)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _named_by(function: FunctionType) -> Iterator[object]:
    names = {name for code in _nested(function.__code__) for name in code.co_names}
    things = [function.__globals__.get(name) for name in names]
    things += [
        *(function.__defaults__ or ()),
        *(c.cell_contents for c in function.__closure__ or ()),
    ]
    for thing in things:
        yield thing
        if isinstance(thing, list | tuple | dict):
            yield from thing.values() if isinstance(thing, dict) else thing
        else:
            holder = thing if isinstance(thing, ModuleType | type) else type(thing)
            yield from (vars(holder).get(name) for name in names)


def _refuse_python_state(function: FunctionType) -> None:
    """A rule is run many times over, and only the model's variables are part of a state."""
    code = function.__code__
    for step in dis.get_instructions(function):
        name = str(step.argval)
        thing = function.__globals__.get(name)
        if step.opname in ("STORE_FAST", "STORE_GLOBAL") and isinstance(thing, Variable):
            cause = f"this hides the variable {name}. Assign to {name}[...] or {name}.value"
        elif step.opname == "STORE_GLOBAL":
            cause = f"a rule cannot keep state in {name}. Use a Variable or a Counter"
        elif step.opname == "LOAD_GLOBAL" and any(thing is each for each in _UNREPEATABLE):
            cause = f"a rule cannot depend on {name}. Use choose(...), which explores both ways"
        else:
            continue
        line = step.positions and step.positions.lineno
        raise ModelError(cause, Origin(code.co_filename, line or code.co_firstlineno))


def _recompiled(code: CodeType) -> CodeType:
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename))
    if new := _translations(code.co_filename, source).get(code):
        return new
    steps = (step for part in _nested(code) for step in dis.get_instructions(part))
    if any(step.opname == "IS_OP" or step.opname.endswith("_NONE") for step in steps):
        raise ModelError(
            f"{code.co_name} compares with `is`, and its source is not at hand. Use ==",
            Origin(code.co_filename, code.co_firstlineno),
        )
    return code


@cache
def _translations(file: str, source: str) -> dict[CodeType, CodeType]:
    plain = compile(source, file, "exec", dont_inherit=True)
    tree = ast.fix_missing_locations(Translator().visit(ast.parse(source)))
    translated = compile(tree, file, "exec", dont_inherit=True)
    return dict(zip(_nested(plain), _nested(translated), strict=True))
