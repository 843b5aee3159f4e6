"""Makes the Python that a user writes mean, for the model's values, what it seems to say.

No class can define what `is` does, so the user's functions are compiled again, with `==` in its
place wherever a value of the model is compared. The same pass refuses slips that Python allows.
"""

import ast
import dis
import linecache
import random
import sysconfig
import time
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from weakref import WeakSet

from protocol_model.spec.expressions import Expr
from protocol_model.spec.types import ModelError, Origin
from protocol_model.spec.variables import Variable

_NOT_THE_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    str(Path(__file__).parents[1]) + "/",
    "<frozen",
)
_UNREPEATABLE = (random, random.random, random.choice, random.randint, time, time.time)
_CHANGING_METHODS = ("append", "extend", "add", "update", "setdefault", "pop", "remove", "clear")
_HELPERS = "_model_helpers"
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
        function.__globals__[_HELPERS] = _helpers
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
    tree = ast.fix_missing_locations(_Translator().visit(ast.parse(source)))
    translated = compile(tree, file, "exec", dont_inherit=True)
    return dict(zip(_nested(plain), _nested(translated), strict=True))


def _helper(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(_HELPERS, ast.Load()), name, ast.Load())


def _call(name: str, at: ast.expr, *arguments: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(_helper(name), list(arguments), []), at)


class _Translator(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        match node.ops:
            case [ast.Is()]:
                return _call("same", node, node.left, *node.comparators)
            case [ast.IsNot()]:
                return _call("different", node, node.left, *node.comparators)
        if any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
            return _call("chained", node, node)
        return node

    def visit_MatchSingleton(self, node: ast.MatchSingleton) -> ast.pattern:
        return ast.copy_location(ast.MatchValue(_helper(f"is_{node.value}".lower())), node)

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        if isinstance(node.value, ast.Compare):
            node.value = _call("unused", node.value, node.value)
        elif _called(node.value) == "_replace":
            node.value = _call("unstored", node.value, node.value)
        self.generic_visit(node)
        return node

    def visit_If(self, node: ast.If | ast.IfExp) -> ast.AST:
        node.test = _tested(node.test)
        return self.generic_visit(node)

    visit_IfExp = visit_If

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self.generic_visit(_tested(node) if isinstance(node.op, ast.Not) else node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        node.values[:-1] = map(_tested, node.values[:-1])
        return self.generic_visit(node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        if _called(node.iter) == "each":
            node.iter = _call("counted", node.iter, node.iter)
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        for loop in (each for each in ast.walk(node) if isinstance(each, ast.For)):
            if _called(loop.iter) == "each" and _carries_a_local(loop, node):
                loop.iter = _call("counted", loop.iter, loop.iter)
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Store):
            node.value = _changed(node.value)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr in _CHANGING_METHODS:
            node.value = _changed(node.value)
        return self.generic_visit(node)


def _called(node: ast.expr) -> str | None:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return None


def _carries_a_local(loop: ast.For, function: ast.FunctionDef) -> bool:
    """The body of a bulk update runs once for all members, so it can count or find none."""
    body = [part for statement in loop.body for part in ast.walk(statement)]
    stored = {n.id for n in body if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    loops = (each for each in ast.walk(function) if isinstance(each, ast.For))
    in_loops = {part for each in loops for part in ast.walk(each)}
    return any(
        isinstance(part, ast.AugAssign) and isinstance(part.target, ast.Name) for part in body
    ) or any(
        isinstance(n, ast.Name) and n.id in stored and n.lineno > loop.lineno and n not in in_loops
        for n in ast.walk(function)
    )


def _changed(holder: ast.expr) -> ast.expr:
    if not isinstance(holder, ast.Name):
        return holder
    scope = ast.Call(ast.Name("globals", ast.Load()), [], [])
    return _call("changed", holder, holder, ast.Constant(holder.id), scope)


def _tested(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.BoolOp):
        test.values = list(map(_tested, test.values))
    elif isinstance(test, ast.UnaryOp):
        test.operand = _tested(test.operand)
    if isinstance(test, ast.Attribute) and test.attr.isupper():
        return _call("tested_constant", test, test)
    return _call("tested", test, test) if isinstance(test, ast.Attribute | ast.Name) else test


def _same(left: object, right: object) -> object:
    return left == right if isinstance(left, Expr) or isinstance(right, Expr) else left is right


def _different(left: object, right: object) -> object:
    return left != right if isinstance(left, Expr) or isinstance(right, Expr) else left is not right


def _test_constant(value: object) -> object:
    if isinstance(value, Enum):
        raise ModelError(f"{value} is always true. Compare it with something")
    return value


def _test(value: object) -> object:
    if isinstance(value, FunctionType):
        raise ModelError(f"{value.__name__} is a function, and so always true. Call it")
    return value


def _change(holder: object, name: str, scope: dict[str, object]) -> object:
    if isinstance(holder, list | dict | set) and scope.get(name) is holder:
        raise ModelError(f"a rule cannot keep state in {name}. Use a Variable or a Counter")
    return holder


def _refusal(cause: str) -> Callable[[object], None]:
    def refuse(_: object) -> None:
        raise ModelError(cause)

    return refuse


_helpers = SimpleNamespace(
    same=_same,
    different=_different,
    tested=_test,
    tested_constant=_test_constant,
    chained=_refusal("a chain of comparisons cannot use `is`. Use =="),
    unused=_refusal("this comparison has no effect. Is a return or a require missing, or = meant?"),
    unstored=_refusal("_replace gives a changed copy, and this one is neither stored nor returned"),
    counted=_refusal("each(...) cannot count or search. Use forall, exists or total"),
    changed=_change,
    is_none=None,
    is_true=True,
    is_false=False,
)
