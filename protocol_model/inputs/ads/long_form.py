"""Ads with one attribute on each line. A blank line or a banner ends each."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from protocol_model.errors import BadInput
from protocol_model.inputs.ads.ad import (
    MAX_AD_CHARACTERS,
    Ad,
    Attribute,
    Attributes,
    Malformed,
    Memo,
)
from protocol_model.inputs.config.text import tidy

_NAME = re.compile(r"\s*([A-Za-z_][\w.]*)\s*=\s*")
_BANNERS = ("***", "-- ")
_COMMENT, _END = ("", ""), ("", "end")
_MAX_ATTRIBUTES = 1_000_000


def long_ads(texts: Iterable[str], file: str, attributes: Attributes) -> Iterator[Ad]:
    read = Memo(partial(_attribute, attributes))
    layouts: dict[tuple[int, str], Mapping[str, int]] = {}
    items: list[Attribute] = []
    first = 1  # The line of the first item.
    for lines in _lines(texts, file):
        try:
            items.extend(map(read.__getitem__, lines))
        except Malformed as fault:
            raise BadInput(str(fault), file, first + len(items)) from None
        start = 0
        while (end := _end_of_ad(items, start)) is not None:
            if end > start and (ad := attributes.ad(items[start:end], file, first + start)):
                layouts[id(ad.places), ad.text("mytype")] = ad.places
                yield ad
            start = end + 1
        items, first = items[start:], first + start
        if len(items) > _MAX_ATTRIBUTES:
            raise BadInput(f"an ad may have at most {_MAX_ATTRIBUTES:,} lines", file, first)
    if items and (ad := attributes.ad(items, file, first)):
        alike = [set(v) for (_, kind), v in layouts.items() if ad.text("mytype") in ("", kind)]
        # No blank line ends this ad. The tools sort the attributes, so a cut takes the last ones.
        if alike and max(set.intersection(*alike), default="") > max(ad):
            cause = "the file is cut off: its last ad lacks attributes that all the others have"
            raise BadInput(cause, file, first + len(items) - 1)
        yield ad


def _end_of_ad(items: list[Attribute], start: int) -> int | None:
    try:
        return items.index(_END, start)
    except ValueError:
        return None


def _lines(texts: Iterable[str], file: str) -> Iterator[list[str]]:
    rest, count = "", 0
    for text in texts:
        *lines, rest = (rest + text).split("\n")
        yield lines
        count += len(lines)
        if len(rest) > MAX_AD_CHARACTERS:
            cause = f"a line may have at most {MAX_AD_CHARACTERS:,} characters"
            raise BadInput(cause, file, count + 1)
    yield [rest] if rest else []


def _attribute(attributes: Attributes, line: str) -> Attribute:
    try:
        if named := _NAME.match(line):
            return attributes.checked(named[1], line[named.end() :].rstrip())
        if not (bare := line.strip()) or bare.startswith(_BANNERS):
            return _END
        if bare.startswith("#"):
            return _COMMENT
        if "\0" in line:
            raise Malformed("the file is not UTF-8 text")
        raise Malformed("expected `Name = value`, as -long prints it; is the file cut off?")
    except Malformed:
        if (tidied := tidy(line)) == line:
            raise
        return _attribute(attributes, tidied)
