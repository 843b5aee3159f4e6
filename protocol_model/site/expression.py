"""A ClassAd expression of a site's, with the place that it comes from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.parser import ExpressionTooLarge, parse
from protocol_model.inputs.classad.syntax import Call, references, unparse, walk
from protocol_model.inputs.config import Origin
from protocol_model.inputs.config.origin import refusal

UNDEFINED = "undefined"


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


def mentioned(texts: Iterable[str], *ads: Mapping[str, str]) -> set[str] | None:
    """The attributes that these may look up, also through others, in lower case. None if that
    may be any, as with eval()."""
    found: set[str] = set()
    pending = list(texts)
    while pending:
        if (names := _named_in(pending.pop())) is None:
            return None
        pending += [ad[key] for key in names - found for ad in ads if key in ad]
        found |= names
    return found


@lru_cache(maxsize=4096)
def _named_in(text: str) -> frozenset[str] | None:
    tree = parse(text)
    if any(isinstance(n, Call) and n.function.lower().startswith("eval") for n in walk(tree)):
        return None
    return frozenset(reference.name.lower() for reference in references(tree))
