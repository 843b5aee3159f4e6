"""Reads the ads that HTCondor's tools print with -long or -json, and history files."""

import codecs
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from io import IncrementalNewlineDecoder
from itertools import chain
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.inputs.ads.ad import Ad, Attributes, is_literal, value_of
from protocol_model.inputs.ads.json_form import json_ads
from protocol_model.inputs.ads.long_form import long_ads
from protocol_model.inputs.packed import READ_ERRORS, cause_of, unpacked

__all__ = ["Ad", "ads_in", "is_literal", "read_ads", "value_of"]

_CHUNK = 1 << 20


def ads_in(
    chunks: Iterable[bytes], file: Path | str, only: Collection[str] | None = None
) -> Iterator[Ad]:
    """One at a time. With `only`, which is in lower case, no other attribute is kept or parsed."""
    texts, attributes = _decoded(chunks), Attributes(only)
    head = []
    for text in texts:
        head.append(text)
        if start := text.lstrip():
            form = json_ads if start[0] in "[{" else long_ads
            yield from form(chain(head, texts), str(file), attributes)
            return


def _decoded(chunks: Iterable[bytes]) -> Iterator[str]:
    decoder = IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), True)
    yield from map(decoder.decode, chunks)
    yield decoder.decode(b"", final=True)


def read_ads(path: Path, only: Collection[str] | None = None) -> Iterator[Ad]:
    try:
        with path.open("rb") as file:
            yield from ads_in(iter(partial(unpacked(file).read, _CHUNK), b""), path, only)
    except READ_ERRORS as error:
        raise BadInput(cause_of(error), path) from None
