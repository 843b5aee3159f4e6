"""The values behind each reading in a witness, and whether HTCondor agrees with the result."""

import re
from collections.abc import Iterator, Sequence
from math import isclose
from typing import Any

from protocol_model.analyses.audit.answers import AMOUNTS, RANK
from protocol_model.analyses.audit.context import JOB, SLOT, START_DATES, AdContext, Reading
from protocol_model.analyses.audit.premises import fits
from protocol_model.analyses.audit.solving import Model, integer, is_true
from protocol_model.inputs.classad import witness
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, negate
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import (
    UNDEFINED,
    Call,
    Chain,
    Conditional,
    Constant,
    Literal,
    Node,
    Reference,
    Unary,
    spell,
    walk,
)
from protocol_model.inputs.classad.terms import Kind, term, value_in
from protocol_model.inputs.classad.translate import Ad, Unknown, translate
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT

_LONGEST_QUOTE = 160
_TESTS = ("START", "PREEMPT", "SUSPEND", "CONTINUE", "HOLD", "REMOVE", "VACATE", "SHUTDOWN", "FAST")
_DATES = {"jobstart", "enteredcurrentstate", "enteredcurrentactivity"}
_DATES |= set(map(str.lower, START_DATES))
_USERS, _GROUPS = ("alice", "bob"), ("physics", "chemistry")
_TYPICAL = {
    "jobuniverse": (5, 5, 5),
    "cpus": (1, 1, 64),
    "requestcpus": (1, 1, 64),
    "memory": (4096, 1024, 262_144),
    "requestmemory": (2048, 128, 262_144),
    "memoryusage": (1500, 100, 300_000),
    "disk": (10_000_000, 1_000_000, 10**9),
    "requestdisk": (1_000_000, 1024, 10**9),
    "diskusage": (500_000, 1024, 2 * 10**9),
    "imagesize": (1_500_000, 1024, 10**9),
    "residentsetsize": (1_500_000, 1024, 10**9),
    "keyboardidle": (3600, 0, 86_400),
    "loadavg": (1, 0, 64),
    "condorloadavg": (1, 0, 64),
    "submitteruserprio": (500, 500, 10**7),
    "remoteuserprio": (1000, 500, 10**7),
}
"""The value that a witness gives an attribute if it can, and else the range."""


def preferences(context: AdContext, readings: Sequence[Reading]) -> list[Condition]:
    """That nothing be approximated, that each job fit its slot, and that values be typical."""
    translations = [reading.translation for reading in readings]
    exact = all_of(*(negate(a.when) for each in translations for a in each.approximations))
    found = dict.fromkeys(unknown for each in translations for unknown in each.unknowns)
    expected = dict(pair for each in readings for pair in _expected_kinds(each))
    kinds = (u.value.is_a(expected[key]) for u in found if (key := u.name.lower()) in expected)
    known = [(u.value, _TYPICAL[key]) for key in _TYPICAL for u in found if u.name.lower() == key]
    ranges = (all_of(v.is_number, v.as_real >= a, v.as_real <= b) for v, (_, a, b) in known)
    typical = (all_of(value.is_number, value.as_real == usual) for value, (usual, *_) in known)
    return [exact, *_fit(context, readings), *kinds, *ranges, *typical, *map(_is_named, found)]


def _is_named(unknown: Unknown) -> Condition:
    """If it is a string, it is one that a pool might have."""
    value, key = unknown.value, unknown.name.lower()
    if Kind.STRING not in value.kinds:
        return True
    names = map(term, _USERS if re.search("owner|user", key) else _GROUPS)
    same = (all_of(value.folded == each.folded, value.spelling == each.spelling) for each in names)
    return any_of(negate(value.is_a(Kind.STRING)), *same)


def _fit(context: AdContext, readings: Sequence[Reading]) -> Iterator[Condition]:
    for reading in readings:
        for name in context.slot.resources if reading.my.name == SLOT else ():
            if {name.lower(), f"request{name.lower()}"} & reading.mentions:
                yield translate(fits(name).text, reading.my, reading.target).value.is_true


def _expected_kinds(reading: Reading) -> Iterator[tuple[str, Kind]]:
    """The attributes that stand where a boolean or a string is expected."""
    for expression in reading.involved:
        if expression.doubt:
            continue
        tree = parse(expression.text)
        tests: list[Node] = [tree] if expression.knob.upper().endswith(_TESTS) else []
        strings: list[Node] = []
        for node in walk(tree):
            match node:
                case Chain(operands, operators):
                    literals = {each.kind for each in operands if isinstance(each, Literal)}
                    tests += operands if bool in literals or {"&&", "||"} & set(operators) else ()
                    strings += operands if str in literals else ()
                case Unary("!", test) | Conditional(test):
                    tests.append(test)
                case Call(function, [test, *_]) if function.lower() == "ifthenelse":
                    tests.append(test)
        for kind, nodes in ((Kind.BOOLEAN, tests), (Kind.STRING, strings)):
            yield from ((each.name.lower(), kind) for each in nodes if isinstance(each, Reference))


def _matters(reading: Reading, model: Model) -> bool:
    """Of the other ads that DAEMON_SHUTDOWN is tried on, only one in which it is true."""
    return reading.my.name in (SLOT, JOB) or is_true(model, reading.value.is_true)


def _label(ad: str, name: str) -> str:
    known = OF_A_JOB.get(name.lower()) or OF_A_SLOT.get(name.lower())
    owner = "" if ad in (SLOT, "") else f"{ad.partition('/')[0]}'s "
    return owner + (known.name if known else name)


def _quote(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def _spelt(value: Constant | None) -> str:
    return "a list or an ad" if value is None else _quote(spell(value))


def _whose(reading: Reading, ad: str) -> str:
    earlier = ad == reading.target.name and reading.target.instant.startswith("earlier/")
    return "earlier job" if earlier else ad


def unknowns(reading: Reading, model: Model) -> Iterator[tuple[str, str]]:
    found = witness.values(model, [reading.translation]) if _matters(reading, model) else {}
    of_job = {unknown.name.lower() for unknown in found if unknown.ad != SLOT}
    for unknown, value in found.items():
        # An attribute that might be in either ad is shown where it is defined.
        if not (value is UNDEFINED and unknown.ad == SLOT and unknown.name.lower() in of_job):
            yield _label(_whose(reading, unknown.ad), unknown.name), _spelt(value)


def values(reading: Reading, model: Model) -> Iterator[tuple[str, str]]:
    """The unknowns and clocks that it read and, if it is a number, what it came to."""
    if not _matters(reading, model):
        return
    yield from unknowns(reading, model)
    for ad in (reading.my, reading.target):
        for key, given in ad.attributes.items():
            is_named = key in reading.mentions and not key.startswith("_")
            if is_named and not isinstance(given, str | Kind):
                value = value_in(model, term(given))
                dated = key in _DATES and isinstance(value, int) and value
                text = f"time() - {integer(model, reading.now) - dated}" if dated else _spelt(value)
                yield _label(ad.name, key), text
    value = value_in(model, reading.value)
    if reading.expression in AMOUNTS and any(each.origin for each in reading.involved):
        whose = f" of the {_whose(reading, reading.target.name).partition('/')[0]}"
        yield reading.expression.knob + whose * (reading.expression is RANK), _spelt(value)


def assumptions(readings: Sequence[Reading], model: Model) -> Iterator[str]:
    for reading in readings:
        if not _matters(reading, model):
            continue
        yield from reading.assumptions
        approximations = witness.relied_on(model, [reading.translation])
        for each in approximations:
            yield f"{reading.expression.knob}: {_quote(str(each))}"
        if not (approximations or reading.assumptions or _replays(reading, model)):
            yield f"{reading.expression.knob} comes out otherwise when HTCondor evaluates it"


def _replays(reading: Reading, model: Model) -> bool:
    """Whether classad2, given the timeline's values, agrees with the translation."""
    found = witness.values(model, [reading.translation])
    if any(not unknown.ad for unknown in found):
        return True  # random() cannot be replayed.

    def concrete(ad: Ad) -> Ad:
        attributes = {
            key: given if isinstance(given, str) else _given(value_in(model, term(given)))
            for key, given in ad.attributes.items()
            if not isinstance(given, Kind)
        }
        attributes |= {u.name.lower(): _given(v) for u, v in found.items() if u.ad == ad.name}
        return Ad(ad.name, attributes, lacks=lambda _: True)

    ads, now = (concrete(reading.my), concrete(reading.target)), integer(model, reading.now)
    again = translate(reading.expression.text, *ads, now=now).value.constant
    expected = value_in(model, reading.value)
    if isinstance(again, float) and isinstance(expected, float):
        return isclose(again, expected)
    return again == expected


def _given(value: Constant | None) -> Any:
    return "error" if value is None else "undefined" if value is UNDEFINED else term(value)
