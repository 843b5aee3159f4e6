"""Keeps lemmas from one run for the next. They come back as guesses, so none is ever trusted."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

T = TypeVar("T")


class LemmaFile:
    def __init__(self, folder: Path | None, model: object) -> None:
        """Models that are described alike share a file. With no folder, nothing is kept."""
        self._path = folder and folder / f"{sha256(repr(model).encode()).hexdigest()[:16]}.json"

    def read(self, lemma_of: Callable[[Any], T]) -> list[T]:
        """A file that is missing or damaged only costs time."""
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return [*map(lemma_of, json.loads(self._path.read_bytes()) if self._path else ())]
        return []

    def write(self, entries: list[Any]) -> None:
        if self._path and entries:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                draft = self._path.with_suffix(f".{uuid4().hex}.tmp")
                draft.write_text(json.dumps(entries))
                draft.replace(self._path)
