"""Many ads, looked at one attribute at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import itemgetter

from protocol_model.errors import BadInput
from protocol_model.inputs.ads import Ad, is_literal
from protocol_model.inputs.classad.parser import parse
from protocol_model.site.expression import AdSource, reads

Part = tuple[tuple[str, ...], tuple[str, ...]]
"""Some attributes of an ad: their names, and their texts. Equal parts are quick to count."""


class Columns:
    def __init__(self, ads: Iterable[Ad]) -> None:
        self._alike: dict[int, list[Ad]] = {}
        for ad in ads:
            self._alike.setdefault(id(ad.places), []).append(ad)
        self.names = {name for first, *_ in self._alike.values() for name in first}
        self.expressions = cache(self._expressions)

    def distinct(self, name: str) -> dict[str, Ad]:
        """Each text that the attribute has, with an ad that has it."""
        found: dict[str, Ad] = {}
        for ads in self._alike.values() if name in self.names else ():
            if (place := ads[0].places.get(name)) is not None:
                found |= {ad.texts[place]: ad for ad in reversed(ads)}
        return found

    def read_by(self, texts: Iterable[str], *more: AdSource) -> set[str]:
        """The attributes that these may read, in these ads and through the other sources."""
        found = reads(texts, self.expressions, *more)
        return {*found.attributes, *(self.names if found.may_be_any else ())}

    def _expressions(self, name: str) -> list[str]:
        """Those of its texts that are more than a value."""
        found = {text: ad for text, ad in self.distinct(name).items() if not is_literal(text)}
        for text, ad in found.items():
            try:
                parse(text)
            except BadInput as error:
                raise ad.error(f"{name}: {error.cause}") from None
        return list(found)


class Projection:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = sorted(names)
        self._getters: dict[int, tuple[object, tuple[str, ...], Callable[..., tuple[str, ...]]]]
        self._getters = {}

    def __call__(self, ad: Ad) -> Part:
        if not (known := self._getters.get(id(ad.places))):
            names = tuple(name for name in self._names if name in ad)
            places = [ad.places[name] for name in names]
            get = (
                itemgetter(*places) if places[1:] else lambda texts: tuple(texts[p] for p in places)
            )
            # The entry keeps `places` alive, so that no other object gets its id.
            known = self._getters[id(ad.places)] = ad.places, names, get
        return known[1], known[2](ad.texts)


def items_of(part: Part) -> Iterator[tuple[str, str]]:
    return zip(*part, strict=True)
