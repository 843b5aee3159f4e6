"""Translates kernels, written in a small part of Python, to LLVM's language."""

import ast
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from protocol_model.engines.compiled.primitives import LANES, WINDOW

_WORD, _VECTOR = "i64", f"<{LANES} x i64>"
_ITEMS = {"Words": _WORD, "Numbers": "i32", "Bytes": "i8", "Vectors": _VECTOR}
_NARROW = ("i8", "i32")
_OPERATORS: Mapping[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "udiv",
    ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "shl", ast.RShift: "lshr",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "slt", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge",
}  # fmt: skip
_INTRINSICS = """
declare i64 @llvm.cttz.i64(i64, i1)
declare i64 @llvm.smin.i64(i64, i64)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
"""


class _Value(NamedTuple):
    type: str
    name: str
    item: str = ""
    """The type that a pointer points to."""

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def translate(source: str, constants: Mapping[str, int]) -> str:
    """Every function of a module. Those whose names begin with an underscore are inlined."""
    functions = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    return _INTRINSICS + "\n".join(_Function(constants).define(node) for node in functions)


class _Function:
    def __init__(self, constants: Mapping[str, int]) -> None:
        self.known = {name: _word(value) for name, value in constants.items()}
        self.variables: dict[str, _Value] = {}
        self.lines: list[str] = []
        self.serial = count()

    def define(self, node: ast.FunctionDef) -> str:
        parameters = []
        for parameter in node.args.args:
            item = _ITEMS.get(getattr(parameter.annotation, "id", ""), "")
            parameters.append(f"{'ptr noalias' if item else _WORD} %{parameter.arg}")
            self.assign(parameter.arg, _Value("ptr" if item else _WORD, f"%{parameter.arg}", item))
        self.run(node.body)
        linkage, hint = ("internal", "alwaysinline") if node.name.startswith("_") else ("", "")
        head = f"define {linkage} i64 @{node.name}({', '.join(parameters)}) nounwind {hint} {{"
        places = [f"%{name}.at = alloca {value.type}" for name, value in self.variables.items()]
        return "\n".join([head, *places, *self.lines, "ret i64 0", "}"])

    def emit(self, kind: str, instruction: str, item: str = "") -> _Value:
        name = f"%.{next(self.serial)}"
        self.lines.append(f"{name} = {instruction}")
        return _Value(kind, name, item)

    def assign(self, name: str, value: _Value) -> None:
        self.variables.setdefault(name, value)
        self.lines.append(f"store {value}, ptr %{name}.at")

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.execute(statement)

    def execute(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(call):
                self.value(call)
            case ast.Assign([ast.Name(name)], value):
                self.assign(name, self.value(value))
            case ast.Assign([ast.Subscript(array, index)], value):
                stored, place = self.value(value), self.address(array, index)
                stored = self.narrowed(stored, place.item) if place.item in _NARROW else stored
                self.lines.append(f"store {stored}, {place}, align 1")
            case ast.AugAssign(target, op, value):
                self.execute(ast.Assign([target], ast.BinOp(target, op, value)))
            case ast.Return(ast.expr() as value):
                self.lines.append(f"ret {self.value(value)}")
            case ast.If(test, body, otherwise):
                self.branch(test, body, otherwise)
            case ast.While(test, body, []):
                self.loop(test, body)
            case ast.For(
                ast.Name() as counter, ast.Call(ast.Name("range"), [*bounds]), body, []
            ) if bounds:
                start, stop, *step = bounds if len(bounds) > 1 else [ast.Constant(0), *bounds]
                end = f"{counter.id}.end"
                self.assign(end, self.value(stop))
                self.assign(counter.id, self.value(start))
                advance = ast.AugAssign(counter, ast.Add(), step[0] if step else ast.Constant(1))
                self.loop(ast.Compare(counter, [ast.Lt()], [ast.Name(end)]), [*body, advance])
            case _:
                raise SyntaxError(f"a kernel cannot say: {ast.unparse(node)}")

    def branch(
        self, test: ast.expr, yes: Sequence[ast.stmt], no: Sequence[ast.stmt], again: str = ""
    ) -> None:
        holds, n = self.emit("i1", f"icmp ne {self.value(test)}, 0"), next(self.serial)
        self.lines += [f"br {holds}, label %yes.{n}, label %no.{n}", f"yes.{n}:"]
        self.run(yes)
        self.lines += [f"br label %{again or f'done.{n}'}", f"no.{n}:"]
        self.run(no)
        self.lines += [f"br label %done.{n}", f"done.{n}:"]

    def loop(self, test: ast.expr, body: Sequence[ast.stmt]) -> None:
        top = f"loop.{next(self.serial)}"
        self.lines += [f"br label %{top}", f"{top}:"]
        self.branch(test, body, [], again=top)

    def value(self, node: ast.expr) -> _Value:
        match node:
            case ast.Constant(int(number)):
                return _word(number)
            case ast.Name(name) if name in self.variables:
                kind, _, item = self.variables[name]
                return self.emit(kind, f"load {kind}, ptr %{name}.at", item)
            case ast.Name(name):
                return self.known[name]
            case ast.Subscript(array, index):
                place = self.address(array, index)
                loaded = self.emit(place.item, f"load {place.item}, {place}, align 1")
                return self.widened(loaded) if place.item in _NARROW else loaded
            case ast.UnaryOp(ast.USub(), operand):
                return self.value(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.BinOp(left, op, right):
                one, other = self.value(left), self.value(right)
                other = self.spread(other) if one.type != other.type else other
                return self.emit(one.type, f"{_OPERATORS[type(op)]} {one}, {other.name}")
            case ast.Compare(left, [relation], [right]):
                operands = f"{self.value(left)}, {self.value(right).name}"
                test = self.emit("i1", f"icmp {_OPERATORS[type(relation)]} {operands}")
                return self.widened(test)
            case ast.Call(ast.Name(name), arguments):
                callee = "llvm.smin.i64" if name == "min" else name
                listed = ", ".join(str(self.value(argument)) for argument in arguments)
                return self.emit(_WORD, f"call i64 @{callee}({listed})")
            case ast.Call(ast.Attribute(ast.Name("machine"), name), arguments):
                instruction: Callable[..., _Value] = getattr(self, name)
                return instruction(*arguments)
        raise SyntaxError(f"a kernel cannot say: {ast.unparse(node)}")

    def address(self, array: ast.expr, index: ast.expr) -> _Value:
        base = self.value(array)
        return self.emit(
            "ptr", f"getelementptr {base.item}, {base}, {self.value(index)}", base.item
        )

    def widened(self, value: _Value) -> _Value:
        return self.emit(_WORD, f"zext {value} to i64")

    def spread(self, item: _Value, lanes: int = LANES) -> _Value:
        kind = f"<{lanes} x {item.type}>"
        first = self.emit(kind, f"insertelement {kind} poison, {item}, i32 0")
        everywhere = f"<{lanes} x i32> zeroinitializer"
        return self.emit(kind, f"shufflevector {first}, {kind} poison, {everywhere}")

    def narrowed(self, word: _Value, kind: str = "i32") -> _Value:
        return self.emit(kind, f"trunc {word} to {kind}")

    def lanes_where(self, comparison: str, lanes: int) -> _Value:
        flags = self.emit(f"<{lanes} x i1>", f"icmp {comparison}")
        return self.widened(self.emit(f"i{lanes}", f"bitcast {flags} to i{lanes}"))

    def first_tagged(self, array: ast.expr, index: ast.expr, *operands: ast.expr) -> _Value:
        tag, mask = (self.spread(self.narrowed(self.value(each)), WINDOW) for each in operands)
        items = self.emit(tag.type, f"load {tag.type}, {self.address(array, index)}, align 4")
        untagged = self.emit(tag.type, f"xor {items}, {tag.name}")
        found = self.lanes_where(f"ule {untagged}, {mask.name}", WINDOW)
        found = self.emit(_WORD, f"or {found}, {1 << WINDOW - 1}")
        return self.emit(_WORD, f"call i64 @llvm.cttz.i64({found}, i1 false)")

    def trailing_zeros(self, word: ast.expr) -> _Value:
        return self.emit(_WORD, f"call i64 @llvm.cttz.i64({self.value(word)}, i1 false)")

    def nonzero_lanes(self, vector: ast.expr) -> _Value:
        return self.lanes_where(f"ne {self.value(vector)}, zeroinitializer", LANES)

    def prefetch(self, array: ast.expr, index: ast.expr) -> _Value:
        place = self.address(array, index)
        self.lines.append(f"call void @llvm.prefetch.p0({place}, i32 0, i32 3, i32 1)")
        return place

    def as_vectors(self, array: ast.expr) -> _Value:
        return self.value(array)._replace(item=_VECTOR)


def _word(number: int) -> _Value:
    return _Value(_WORD, str(number))
