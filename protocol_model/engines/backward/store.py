"""The lemmas of one pool, as they are kept for the next run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from protocol_model.engines.backward.facts import Cube
from protocol_model.engines.lemma_file import LemmaFile
from protocol_model.spec.system import System


class CubeStore:
    """Systems with the same cells, tables, actions and properties share a file."""

    def __init__(self, folder: Path | None, system: System) -> None:
        self._cells, definition = system.cells, system.definition
        self._reads = list(system.cells)
        self._places = {read: place for place, read in enumerate(self._reads)}
        tables = (each for each in definition.domains if each.constant)
        described = (
            [(cell.variable.name, cell.index, cell.values) for cell in system.cells.values()],
            sorted((each.name, [*system.instance.entries(each).values()]) for each in tables),
            [each.name for each in (*definition.paths, *definition.properties)],
        )
        self._file = LemmaFile(folder, described)

    def read(self) -> list[Cube]:
        return list(dict.fromkeys(self._file.read(self._cube)))

    def write(self, lemmas: Iterable[Cube]) -> None:
        self._file.write([[(self._places[r], sorted(v)) for r, v in cube] for cube in lemmas])

    def _cube(self, entry: Any) -> Cube:
        facts = {self._reads[place]: values for place, values in entry}
        if all(read.variable.initial in values for read, values in facts.items()):
            raise ValueError("the lemma is false of the first state")
        return tuple(
            (read, frozenset(each for each in self._cells[read].values if each in values))
            for read, values in facts.items()
        )
