"""The pass that gives `is` the meaning of `==` in a user's code, and refuses the slips that Python
would take for conditions which are always true or always false."""

import ast
import builtins
import operator
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from types import SimpleNamespace
from typing import Any, cast

from protocol_model.spec.expressions import Expr
from protocol_model.spec.types import ModelError

HELPERS = "_model_helpers"
"""The global by which the translated code reaches `helpers`."""

_CHANGING_METHODS = ("append", "extend", "add", "update", "setdefault", "pop", "remove", "clear")
_BUNDLE = "a tuple or a list is true whatever is in it. Join conditions with `and` or `or`"


def _helper(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(HELPERS, ast.Load()), name, ast.Load())


def _call(name: str, at: ast.expr, *arguments: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(_helper(name), list(arguments), []), at)


class Translator(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Compare(ast.Attribute(), [_], [ast.Constant(None)]):
                node.left = _call("called", node, node.left)
        if node.ops[1:]:
            has_is = any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops)
            return _call("chained", node, node) if has_is else node
        how = ast.Constant(type(node.ops[0]).__name__)
        is_checked = how.value in _COMPARISONS
        return _call("compared", node, how, node.left, *node.comparators) if is_checked else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in _BUILT_INS:
            node.func = _call("built_in", node, node.func, ast.Constant(node.func.id))
        return self.generic_visit(node)

    def visit_Match(self, node: ast.Match) -> ast.AST:
        if any(isinstance(n, ast.MatchClass) for c in node.cases for n in ast.walk(c.pattern)):
            node.subject = _call("classified", node.subject, node.subject)
        return self.generic_visit(node)

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.guard = node.guard and _tested(node.guard)
        return self.generic_visit(node)

    def visit_MatchSingleton(self, node: ast.MatchSingleton) -> ast.pattern:
        return ast.copy_location(ast.MatchValue(_helper(f"is_{node.value}".lower())), node)

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        if isinstance(node.value, ast.Compare):
            node.value = _call("unused", node.value, node.value)
        elif _called(node.value) == "_replace":
            node.value = _call("unstored", node.value, node.value)
        self.generic_visit(node)
        return node

    def visit_If(self, node: ast.If | ast.IfExp | ast.While | ast.Assert) -> ast.AST:
        node.test = _tested(node.test)
        return self.generic_visit(node)

    visit_IfExp = visit_While = visit_Assert = visit_If

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self.generic_visit(_tested(node) if isinstance(node.op, ast.Not) else node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        node.values[:-1] = map(_tested, node.values[:-1])
        return self.generic_visit(node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        node.ifs = list(map(_tested, node.ifs))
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
    elif isinstance(test, ast.Tuple | ast.List | ast.Set):
        return _call("bundled", test, test)
    elif isinstance(test, ast.Attribute) and test.attr.isupper():
        return _call("tested_constant", test, test)
    else:
        return _call("tested", test, test)
    return test


def _same(left: object, right: object) -> object:
    return left == right if isinstance(left, Expr) or isinstance(right, Expr) else left is right


def _different(left: object, right: object) -> object:
    return left != right if isinstance(left, Expr) or isinstance(right, Expr) else left is not right


_COMPARISONS: dict[str, Callable[[Any, Any], object]] = {
    "Is": _same,
    "IsNot": _different,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "In": lambda left, right: left in right,
    "NotIn": lambda left, right: left not in right,
}


def _compare(how: str, left: object, right: object) -> object:
    """A function, or a tuple of conditions, equals no constant."""
    is_listed = how.endswith("In") and isinstance(right, tuple | list | set)
    for other in cast(Iterable[object], right) if is_listed else [right]:
        for one, constant in ((left, other), (other, left)):
            if isinstance(constant, int | Enum):
                _test(one)
    return _COMPARISONS[how](left, right)


def _test_constant(value: object) -> object:
    if isinstance(value, Enum):
        raise ModelError(f"{value} is always true. Compare it with something")
    return _test(value)


def _test(value: object) -> object:
    if isinstance(value, tuple) and value and all(isinstance(v, Expr | bool) for v in value):
        raise ModelError(_BUNDLE)
    if isinstance(value, Iterator):
        raise ModelError("a generator is always true. Use any(...), all(...), exists or forall")
    return _must_be_called(value)


def _must_be_called(value: object) -> object:
    if callable(value) and not isinstance(value, type):
        name = getattr(value, "__name__", None) or getattr(value, "name", "this")
        raise ModelError(f"{name} is a function, and no value. Call it")
    return value


def _classify(value: object) -> object:
    if any(isinstance(v, Expr) for v in (value if isinstance(value, tuple) else [value])):
        raise ModelError("a value of the model has no Python class. Use == or value.among(...)")
    return value


def _isinstance(value: object, kinds: Any) -> bool:
    """To ask whether it is an Expr is to know that it may be one."""
    is_aware = issubclass(Expr, kinds)
    return isinstance(value if is_aware or isinstance(value, tuple) else _classify(value), kinds)


_BUILT_INS: dict[str, Callable[..., object]] = {
    "isinstance": _isinstance,
    "type": lambda value, *more: type(_classify(value), *more),
    "bool": lambda value=False: bool(_test(value)),
    "any": lambda values: any(map(_test, values)),
    "all": lambda values: all(map(_test, values)),
}


def _built_in(function: object, name: str) -> object:
    return _BUILT_INS[name] if function is getattr(builtins, name) else function


def _change(holder: object, name: str, scope: dict[str, object]) -> object:
    if isinstance(holder, list | dict | set) and scope.get(name) is holder:
        raise ModelError(f"a rule cannot keep state in {name}. Use a Variable or a Counter")
    return holder


def _refusal(cause: str) -> Callable[[object], None]:
    def refuse(_: object) -> None:
        raise ModelError(cause)

    return refuse


helpers = SimpleNamespace(
    compared=_compare,
    built_in=_built_in,
    called=_must_be_called,
    classified=_classify,
    bundled=_refusal(_BUNDLE),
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
