"""One daemon's view of its config."""

import re
from dataclasses import dataclass
from functools import cached_property

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.classad.parser import ExpressionTooLarge, NotAnExpression, parse
from protocol_model.inputs.config import Config, Origin
from protocol_model.site.expression import UNDEFINED, Expression


@dataclass(frozen=True, eq=False)
class Daemon:
    """A value is None where the machine or its environment decides it."""

    config: Config
    subsystem: str
    name: str
    """The subsystem, or the daemon's local name."""
    is_listed: bool = False
    """A DAEMON_LIST names it. If none does, it is taken to run elsewhere, with this config."""

    @property
    def release(self) -> Release:
        return self.config.release

    @cached_property
    def knobs(self) -> list[str]:
        """Those that the user set."""
        return self.config.names(self.name)

    def text(self, knob: str) -> str | None:
        """None if unset or empty. It has a stand-in for whatever the config does not decide."""
        return self.config.get(knob, self.name)

    def may_be_given(self, knob: str) -> bool:
        """It has a value here, or may have one on a machine that takes another `if`."""
        return bool(self.text(knob) or self.depends_on(knob))

    def is_set(self, knob: str) -> bool:
        return self.config.is_set(knob, self.name)

    def origin(self, knob: str) -> Origin | None:
        return self.config.origin(knob, self.name)

    def depends_on(self, knob: str) -> tuple[str, ...]:
        return self.config.depends_on(knob, self.name)

    def error(self, knob: str, cause: str) -> BadInput:
        return self.config.error(knob, cause, self.name)

    def flag(self, knob: str, default: bool) -> bool | None:
        return None if self.depends_on(knob) else self.config.boolean(knob, default, self.name)

    def may_be_on(self, knob: str, default: bool) -> bool:
        return self.flag(knob, default) is not False

    def integer(self, knob: str, default: int) -> int | None:
        return None if self.depends_on(knob) else self.config.integer(knob, default, self.name)

    def number(self, knob: str, default: float) -> float | None:
        return None if self.depends_on(knob) else self.config.number(knob, default, self.name)

    def items(self, *knobs: str) -> list[str]:
        """These lists joined, each item once."""
        found = (item for knob in knobs for item in self.config.items(knob, self.name))
        return list(dict.fromkeys(found))

    def attribute_names(self, *knobs: str) -> list[str]:
        return [item for item in self.items(*knobs) if re.fullmatch(r"[A-Za-z_]\w*", item, re.A)]

    def first_given(self, *knobs: str) -> str:
        """The first of these knobs that may have a value, or else the last."""
        return next(filter(self.may_be_given, knobs), knobs[-1])

    def expression(self, knob: str, if_empty: str = UNDEFINED) -> Expression:
        text, fault = self.text(knob) or if_empty, None
        try:
            parse(text)
        except NotAnExpression as error:
            fault = error.cause
        except ExpressionTooLarge as error:
            raise self.error(knob, f"is too large: {error.cause}") from None
        return Expression(knob, text, self.origin(knob), fault, self.depends_on(knob))

    def attribute(self, knob: str) -> Expression:
        """As `expression`, but one that is too large, such as a key, matters only if it is read."""
        try:
            return self.expression(knob)
        except BadInput as error:
            return Expression(knob, "", self.origin(knob), error.cause)

    @cached_property
    def published(self) -> dict[str, Expression]:
        """What STARTD_ATTRS and its like put in its ads. (condor_config.cpp: config_fill_ad)"""
        own = [""] if self.name == self.subsystem else [f"{self.name}_", ""]
        lists = [f"{prefix}{self.subsystem}_{end}" for prefix in own for end in ("ATTRS", "EXPRS")]
        knobs = {
            name.lower(): self.first_given(*(prefix + name for prefix in own))
            for name in self.attribute_names(*lists, f"SYSTEM_{self.subsystem}_ATTRS")
        }
        return {key: self.attribute(knob) for key, knob in knobs.items() if self.may_be_given(knob)}

    @cached_property
    def shutdowns(self) -> dict[str, Expression]:
        """The attribute's name serves as a knob too. (daemon_core.cpp: evalExpr)"""
        return {
            knob: self.expression(self.first_given(knob, knob.replace("_", ""), knob), "false")
            for knob in ("DAEMON_SHUTDOWN", "DAEMON_SHUTDOWN_FAST")
        }
