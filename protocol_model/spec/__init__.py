"""The modelling language. docs/language.md describes it."""

from protocol_model.spec.expressions import (
    Expr,
    Setting,
    Table,
    Truth,
    Value,
    Variable,
    exists,
    forall,
    holds,
    ite,
    total,
)
from protocol_model.spec.instance import Instance
from protocol_model.spec.model import Action, Fairness, Model, Variant, action, rule
from protocol_model.spec.properties import Liveness, NeverStuck, Property, Safety, at, in_state
from protocol_model.spec.statements import (
    Event,
    choose,
    each,
    log,
    only_finitely_often,
    require,
    tell,
)
from protocol_model.spec.types import ModelError, Range, Sort

__all__ = [
    "Action", "Event", "Expr", "Fairness", "Instance", "Liveness", "Model", "ModelError",
    "NeverStuck", "Property", "Range", "Safety", "Setting", "Sort", "Table", "Truth", "Value",
    "Variable", "Variant", "action", "at", "choose", "each", "exists", "forall", "holds",
    "in_state", "ite", "log", "only_finitely_often", "require", "rule", "tell", "total",
]  # fmt: skip
