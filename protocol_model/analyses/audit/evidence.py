"""The values behind each reading in a witness, and whether HTCondor agrees with the result."""

from collections.abc import Iterator, Sequence
from math import isclose
from typing import Any

from protocol_model.analyses.audit.scene import SLOT, Reading
from protocol_model.analyses.audit.solving import Model, integer, is_true
from protocol_model.inputs.classad import witness
from protocol_model.inputs.classad.logic import Condition, all_of, negate
from protocol_model.inputs.classad.syntax import UNDEFINED, Constant, spell
from protocol_model.inputs.classad.terms import Kind, term, value_in
from protocol_model.inputs.classad.translate import Ad, translate
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT

_LONGEST_QUOTE = 160
_DATES = {"jobstart", "enteredcurrentstate", "enteredcurrentactivity"}
_TYPICAL = {
    "jobuniverse": 5,
    "cpus": 1,
    "memory": 4096,
    "requestmemory": 2048,
    "submitteruserprio": 500,
    "remoteuserprio": 1000,
}


def wishes(readings: Sequence[Reading]) -> list[Condition]:
    """That nothing be approximated, and then that values be typical."""
    translations = [reading.translation for reading in readings]
    exact = all_of(*(negate(a.when) for each in translations for a in each.approximations))
    found = dict.fromkeys(unknown for each in translations for unknown in each.unknowns)
    typical = (
        all_of(each.value.is_number, each.value.as_real == _TYPICAL[each.name.lower()])
        for each in found
        if each.name.lower() in _TYPICAL
    )
    return [exact, *typical]


def _matters(reading: Reading, model: Model) -> bool:
    """Of the other ads that DAEMON_SHUTDOWN is tried on, only one in which it is true."""
    return reading.my.name == SLOT or is_true(model, reading.value.is_true)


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
    for key, given in reading.my.attributes.items():
        if key in reading.mentions and key in OF_A_SLOT and not isinstance(given, str | Kind):
            value = value_in(model, term(given))
            dated = key in _DATES and isinstance(value, int) and value
            text = f"time() - {integer(model, reading.now) - dated}" if dated else _spelt(value)
            yield _label(reading.my.name, key), text
    value, knob = value_in(model, reading.value), reading.expression.knob
    if reading.expression.origin and type(value) in (int, float):
        of_job = f" of the {_whose(reading, reading.target.name).partition('/')[0]}"
        yield knob + of_job * knob.endswith("RANK"), _spelt(value)


def doubts(readings: Sequence[Reading], model: Model) -> Iterator[str]:
    for reading in readings:
        if not _matters(reading, model):
            continue
        yield from reading.doubts
        approximations = witness.relied_on(model, [reading.translation])
        for each in approximations:
            yield f"{reading.expression.knob}: {_quote(str(each))}"
        if not (approximations or reading.doubts or _replays(reading, model)):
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
