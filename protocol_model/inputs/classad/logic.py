"""Boolean connectives that fold Python's True and False, so that what is certain stays static.

They call Z3's C API, which is several times quicker than z3.And and its kin.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import z3

Condition: TypeAlias = Any  # a bool or a z3.BoolRef
Number: TypeAlias = Any  # a z3.ArithRef


def all_of(*conditions: Condition) -> Condition:
    return _connect(z3.Z3_mk_and, conditions, neutral=True)


def any_of(*conditions: Condition) -> Condition:
    return _connect(z3.Z3_mk_or, conditions, neutral=False)


def negate(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    return z3.BoolRef(z3.Z3_mk_not(condition.ctx_ref(), condition.ast), condition.ctx)


def either(condition: Condition, then: Any, otherwise: Any) -> Any:
    """If-then-else over two conditions, or over two numbers of one sort."""
    if then is otherwise or condition is True:
        return then
    if condition is False:
        return otherwise
    if isinstance(then, bool):
        return any_of(condition, otherwise) if then else all_of(negate(condition), otherwise)
    if isinstance(otherwise, bool):
        return any_of(negate(condition), then) if otherwise else all_of(condition, then)
    wrap = z3.BoolRef if isinstance(then, z3.BoolRef) else z3.ArithRef
    return wrap(z3.Z3_mk_ite(condition.ctx_ref(), condition.ast, then.ast, otherwise.ast), then.ctx)


def formula(condition: Condition) -> Any:
    return z3.BoolVal(condition) if isinstance(condition, bool) else condition


def _connect(make: Any, conditions: Sequence[Condition], neutral: bool) -> Condition:
    parts = [part for part in conditions if part is not neutral]
    if any(isinstance(part, bool) for part in parts):
        return not neutral
    if len(parts) < 2:
        return parts[0] if parts else neutral
    array = (z3.Ast * len(parts))(*(part.ast for part in parts))
    return z3.BoolRef(make(parts[0].ctx_ref(), len(parts), array), parts[0].ctx)
