"""The modelling language. docs/language.md describes it."""

from protocol_model.spec.expressions import Expr, Truth, Value, exists, forall, holds, ite, total
from protocol_model.spec.instance import Instance
from protocol_model.spec.messages import Channel, send
from protocol_model.spec.model import SLOW_TIMERS, Action, Fairness, Model, Variant, action, rule
from protocol_model.spec.properties import Liveness, NeverStuck, Property, Safety, at, in_state
from protocol_model.spec.records import Field, Record, Records
from protocol_model.spec.statements import (
    Event,
    choose,
    each,
    log,
    only_finitely_often,
    require,
    restart,
    tell,
)
from protocol_model.spec.types import NETWORK, OBSERVER, ModelError, Range, Sort
from protocol_model.spec.variables import Counter, Setting, Table, Variable

__all__ = [
    "NETWORK", "OBSERVER", "SLOW_TIMERS",
    "Action", "Channel", "Counter", "Event", "Expr", "Fairness", "Field",
    "Instance", "Liveness", "Model", "ModelError", "NeverStuck", "Property", "Range", "Record",
    "Records", "Safety", "Setting", "Sort", "Table", "Truth", "Value", "Variable", "Variant",
    "action", "at", "choose", "each", "exists", "forall", "holds", "in_state", "ite", "log",
    "only_finitely_often", "require", "restart", "rule", "send", "tell", "total",
]  # fmt: skip
