"""A ClassAd expression of a site's, with the place that it comes from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.inputs.ads.ad import is_literal
from protocol_model.inputs.classad.concrete import PURE_FUNCTIONS
from protocol_model.inputs.classad.parser import ExpressionTooLarge, parse
from protocol_model.inputs.classad.syntax import (
    Call,
    Reference,
    Selection,
    unparse,
    walk,
)
from protocol_model.inputs.config import Origin
from protocol_model.inputs.config.origin import refusal

UNDEFINED = "undefined"
NAMES_OF_ADS = {"my", "target", "self", "other", "parent", "toplevel", "root"}


@dataclass(frozen=True)
class Expression:
    knob: str
    text: str
    origin: Origin | None = None
    """None for a default, and for what HTCondor itself provides."""
    fault: str | None = None
    """Why the text is no expression."""
    depends_on: tuple[str, ...] = ()
    """What decides it besides the config. The text then has only a stand-in for that."""

    @property
    def doubt(self) -> str | None:
        """Why it has to be taken to have any value."""
        if self.fault:
            return f"{self.knob} is no valid expression, so it may have any value"
        if self.depends_on:
            return f"{self.knob} depends on {self.depends_on[0]}, so it may have any value"
        return None

    def error(self, cause: str) -> BadInput:
        """An error that says "KNOB cause" at the knob's file and line."""
        return refusal(f"{self.knob} {cause}", self.origin)

    def valid(self) -> "Expression":
        if self.fault:
            raise self.error(f"cannot be used: {self.fault}")
        return self


Ad = Mapping[str, Expression]
"""By attribute, in lower case."""


def composed(form: str, main: Expression, *others: Expression) -> Expression:
    """`form` with these as {0}, {1} and so on. It is named after the first, and is in doubt
    if any of them is."""
    parts = (main, *others)
    if doubtful := next((each for each in parts if each.doubt), None):
        return doubtful
    # HTCondor ignores what follows a whole conditional, so brackets alone would not do.
    text = form.format(*(f"({unparse(parse(each.text))})" for each in parts))
    try:
        parse(text)
    except ExpressionTooLarge:
        return replace(main, depends_on=("more than one expression can hold",))
    return replace(main, text=text)


def provided(texts: Mapping[str, object]) -> dict[str, Expression]:
    """Attributes that HTCondor itself puts in an ad. Those given as None are left out."""
    return {
        name.lower(): Expression(name, str(text))
        for name, text in texts.items()
        if text is not None
    }


def certain(ad: Ad, names: Iterable[str] | None = None) -> dict[str, str]:
    """The text of the attributes that are not in doubt: of all, or of those named."""
    keys = ad if names is None else (key for key in names if key in ad)
    return {key: ad[key].text for key in keys if not ad[key].doubt}


class Reads(NamedTuple):
    """What some expressions may look up and call: from lower case to the first spelling."""

    attributes: dict[str, str]
    functions: dict[str, str]
    whole_ads: dict[str, str]
    """Those that are used as values, as in TARGET["Memory"]."""

    @property
    def may_be_any(self) -> bool:
        """Whether they may look up an attribute without naming it."""
        return bool(self.whole_ads) or any(name.startswith("eval") for name in self.functions)

    def may_read(self, key: str) -> bool:
        return key in self.attributes or self.may_be_any

    @property
    def clock(self) -> bool:
        return "time" in self.functions or self.may_read("currenttime")

    @property
    def impure(self) -> list[str]:
        """What they depend on besides the attributes that they name, such as the clock."""
        names = self.functions.keys() - PURE_FUNCTIONS - {"ifthenelse"}
        calls = (f"{self.functions[name]}()" for name in sorted(names))
        return [*calls, *(f"the whole of {name}" for name in self.whole_ads.values())]

    @property
    def is_constant(self) -> bool:
        return not self.attributes and not self.impure


AdSource = Mapping[str, str] | Callable[[str], Iterable[str]]
"""One ad, or a function that gives each text that an attribute has in many."""


def reads(texts: Iterable[str], *sources: AdSource) -> Reads:
    """What these read, directly or through the attributes of the sources."""
    found, pending = Reads({}, {}, {}), list(texts)
    for named in map(_named_in, pending):
        for key in [key for key in named.attributes if key not in found.attributes]:
            pending += dict.fromkeys(text for source in sources for text in _texts(source, key))
        for known, more in zip(found, named, strict=True):
            known |= {key: name for key, name in more.items() if key not in known}
    return found


def _texts(source: AdSource, key: str) -> Iterable[str]:
    return source(key) if callable(source) else [source[key]] if key in source else []


@lru_cache(maxsize=4096)
def _named_in(text: str) -> Reads:
    found, nodes = Reads({}, {}, {}), [] if is_literal(text) else list(walk(parse(text)))
    selected_from = {id(node.record) for node in nodes if isinstance(node, Selection)}
    for node in nodes:
        match node:
            case Call(function):
                found.functions.setdefault(function.lower(), function)
            case Reference(name) | Selection(_, name):
                found.attributes.setdefault(name.lower(), name)
                if name.lower() in NAMES_OF_ADS and id(node) not in selected_from:
                    found.whole_ads[name.lower()] = name
    return found
