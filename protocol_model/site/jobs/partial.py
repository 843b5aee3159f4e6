"""Changes an ad that is partly unknown, under conditions that may be unknown too.

What a transform reads, it reads as it is at that moment. So an expression is frozen: it comes to
name only placeholders, each for one unknown value, which no later change touches. A change under
an unknown condition gives `condition ? new : old`.
"""

import re
from functools import lru_cache

from protocol_model.inputs.classad import concrete, syntax
from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import UNDEFINED, Literal, Node, Reference, spell, unparse
from protocol_model.inputs.config import Origin
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.inputs.submit.statements import FALSE, TRUE, both, negated
from protocol_model.site import attributes
from protocol_model.site.daemon import Daemon
from protocol_model.site.jobs.draft import Draft, Open, is_expression, literal
from protocol_model.site.jobs.user_maps import user_map

MAX_FROZEN_NODES = 2_000
MAX_FROZEN_DEPTH = 60
MAX_CONDITIONAL = 1_500
"""Characters. A longer conditional is left open, as each one may double the one before."""

_PLACEHOLDER = re.compile(r"MY\.(\w+?)__(\d+)\b")
_SETTLED = re.compile(r"MY\.'(\w+)'")
"""A placeholder that has its attribute's name again. The quotes let a later transform find it."""
_OF_THE_SCHEDD = re.compile(
    r"total|num|max(jobs|running)|recent|jobs|monitor|schedd|transferqueue|shadows"
)
_FOLLOWED = concrete.PURE_FUNCTIONS | {"ifthenelse", "debug"}
_UNDECIDED = "a transform works it out from what the files do not decide"


class _TooLarge(Exception):
    pass


class PartialAd:
    def __init__(self, draft: Draft, daemon: Daemon) -> None:
        self.draft, self.daemon = draft, daemon
        self.changed: set[str] = set()
        self._presence: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        self._nodes = 0
        self._renamed: set[str] = set()
        self._first: dict[str, tuple[str, Origin | None]] = {}
        self._untouched: dict[str, str] = {}
        self._settled = [key for key, text in draft.ad.items() if _SETTLED.search(text)]
        for key in self._settled:
            draft.ad[key] = _SETTLED.sub(lambda found: self.text(found[1]), draft.ad[key])

    def text(self, key: str) -> str:
        """The attribute's expression, or a placeholder if it is open."""
        if key in self.draft.ad or self._lacks(key):
            return self.draft.ad.get(key, "undefined")
        if _PLACEHOLDER.fullmatch(f"MY.{key}"):
            return f"MY.{key}"
        if key not in self._originals:
            self._originals[key] = self.placeholder(key, self._open(key))
        return self._originals[key]

    def named(self) -> list[str]:
        """The attributes that are given, or that have been read."""
        return [*self.draft.ad, *self.draft.open, *self._originals]

    def has(self, key: str) -> str:
        """The condition under which the attribute is there, be it as `undefined`."""
        if key not in self._presence:
            if key in self.draft.ad or self._lacks(key):
                return TRUE if key in self.draft.ad else FALSE
            if Kind.UNDEFINED not in self._open(key).kinds:
                return TRUE
            defined = f"{self.text(key)} =!= undefined"
            self._presence[key] = f"({defined} || {self.either_way(f'has_{key}')})"
        return self._presence[key]

    def set(
        self, key: str, text: str, guard: str, origin: Origin | None, is_there: str = TRUE
    ) -> None:
        if guard == FALSE:
            return
        if key not in self._first:
            self._first[key] = self.text(key), self.draft.origins.get(key)
        if UNKNOWN in text:
            is_string = text.count('"') == 2 and text[0] == text[-1] == '"'
            text = self.placeholder(key, Open(Kind.STRING if is_string else Kind.ANY, _UNDECIDED))
        if guard != TRUE:
            was_there, old = self.has(key), self.text(key)
            text = text if text == old else f"({guard} ? {_whole(text)} : {_whole(old)})"
            if is_there != was_there:
                is_there = f"({guard} ? {is_there} : {was_there})"
        if not is_expression(text) or (guard != TRUE and len(text) > MAX_CONDITIONAL):
            text = self.placeholder(key, Open(Kind.ANY, "the transforms make it too large", False))
        self._presence[key] = is_there if len(is_there) < 200 else self.either_way(f"has_{key}")
        self.draft.set(key, text, origin)
        self.changed.add(key)
        self._untouched[key] = both(self._untouched.get(key, TRUE), negated(guard))

    def remove(self, key: str, guard: str, origin: Origin | None, *, quietly: bool) -> None:
        """RENAME removes an attribute so quietly that the daemon does not store the change."""
        untouched = self._untouched.get(key, TRUE)
        self.set(key, "undefined", guard, origin, is_there=FALSE)
        if quietly:
            self._untouched[key] = untouched
            self._renamed.add(key)

    def placeholder(self, key: str, unknown: Open) -> str:
        name = f"{re.sub(r'[^a-z0-9_]', '_', key)}__{len(self.draft.open) + len(self.draft.ad)}"
        while name in self.draft.open:
            name += "0"
        self.draft.open[name] = unknown
        return f"MY.{name}"

    def either_way(self, about: str) -> str:
        return self.placeholder(about, Open(Kind.BOOLEAN, _UNDECIDED))

    def evaluated(self, text: str, as_target: bool = False) -> str:
        """Its value now: a literal if that is decided, and otherwise a frozen expression. With the
        job `as_target`, MY is the schedd, of which nothing is known."""
        self._nodes = 0
        try:
            frozen = unparse(self._frozen(parse(text), 0, as_target))
        except _TooLarge:
            frozen = ""
        if not is_expression(frozen):
            return self.placeholder("value", Open(Kind.ANY, _UNDECIDED))
        value = _decided(frozen)
        return frozen if value is None else value

    def holds(self, text: str, as_target: bool = False) -> str:
        """The condition under which it is now true, or a number other than zero."""
        frozen = self.evaluated(text, as_target)
        if len(frozen) > MAX_CONDITIONAL:
            return self.either_way("holds")
        verdict = truth(frozen, {}, {})
        return f"((({frozen}) ? true : false) =?= true)" if verdict is None else spell(verdict)

    def settle(self, *conditions: str) -> str:
        """Drops the placeholders that are not needed, and gives the conditions joined."""
        for key in self._renamed:
            text, origin = self._first[key]
            self.set(key, text, self._untouched[key], origin)
        ad, joined = self.draft.ad, TRUE
        for condition in conditions:
            joined = both(joined, condition)
        texts = {key: ad[key] for key in (*self.changed, *self._settled)} | {"": joined}
        for key, name in self._originals.items():
            if key not in self.changed and self._open(key).steady:
                same = re.compile(rf"{re.escape(name)}\b")
                texts = {each: same.sub(f"MY.'{key}'", text) for each, text in texts.items()}
        joined = texts.pop("")
        ad |= texts
        named = {
            found[0] for text in [*ad.values(), joined] for found in _PLACEHOLDER.finditer(text)
        }
        for key in [key for key in self.draft.open if _PLACEHOLDER.fullmatch(f"MY.{key}")]:
            if f"MY.{key}" not in named and not self.draft.has_run:
                del self.draft.open[key]
        return joined

    def _lacks(self, key: str) -> bool:
        is_added = self.draft.has_run and attributes.is_added_to_a_running_job(key)
        is_absent = (self.draft.is_whole and not is_added) or key in self.draft.absent
        return is_absent and not self.draft.has(key)

    def _is_schedds(self, key: str) -> bool:
        if key in attributes.OF_A_JOB or key in self.draft.ad:
            return key in self.daemon.published
        is_own = key in attributes.OF_ANY_DAEMON or key in self.daemon.published
        return is_own or bool(_OF_THE_SCHEDD.match(key))

    def _open(self, key: str) -> Open:
        default = Open(
            attributes.kinds_in_job(key), "any job may set it", attributes.is_steady_in_job(key)
        )
        return self.draft.open.get(key, default)

    def _frozen(self, node: Node, depth: int, as_target: bool) -> Node:
        self._nodes += 1
        if self._nodes > MAX_FROZEN_NODES or depth > MAX_FROZEN_DEPTH:
            raise _TooLarge
        match node:
            case Reference(name, "") if name.lower() == "currenttime":
                return self._frozen(syntax.Call("time", ()), depth, as_target)
            case Reference(name, "TARGET"):
                return (
                    self._frozen(Reference(name), depth, False) if as_target else Literal(UNDEFINED)
                )
            case Reference(name, scope) if as_target and (scope or self._is_schedds(name.lower())):
                return parse(self.placeholder(name.lower(), Open(Kind.ANY, "it is the schedd's")))
            case Reference(name, "" | "MY"):
                text = self.text(name.lower())
                is_open = _PLACEHOLDER.fullmatch(text)
                return parse(text) if is_open else self._frozen(parse(text), depth + 1, False)
            case syntax.Call(function, ()) if function.lower() == "time":
                return parse(self.placeholder("time", Open(Kind.INTEGER, "it is the time then")))
            case syntax.Call(function, arguments) if function.lower() == "usermap":
                return self._mapped(
                    [self._frozen(each, depth + 1, as_target) for each in arguments]
                )
            case syntax.Call(function) if function.lower() not in _FOLLOWED:
                unknown = Open(Kind.ANY, f"{function}() is not followed")
                return parse(self.placeholder(function.lower(), unknown))
            case Reference() | syntax.Selection() | syntax.Record():
                raise _TooLarge
        return syntax.with_children(node, lambda part: self._frozen(part, depth + 1, as_target))

    def _mapped(self, arguments: list[Node]) -> Node:
        texts = [_decided(unparse(each)) for each in arguments]
        values = [value for text in texts if text and (value := literal(text)) is not None]
        if len(values) == len(texts) and (value := user_map(self.daemon, *values)) is not None:
            return Literal(value)
        kinds = Kind.ANY if arguments[3:] else Kind.STRING | Kind.UNDEFINED | Kind.ERROR
        why = "userMap() is given an unknown, or a map that is not here"
        return parse(self.placeholder("usermap", Open(kinds, why)))


def is_decided(text: str) -> bool:
    return not _PLACEHOLDER.search(text)


def _whole(text: str) -> str:
    return f"({unparse(parse(text))})" if is_expression(text) else text


@lru_cache(maxsize=4096)
def _decided(frozen: str) -> str | None:
    value = decide(frozen, {}, {})
    return None if value is None or not is_expression(spell(value)) else spell(value)
