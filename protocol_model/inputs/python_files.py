"""Loads properties and variants from Python files. The built-in properties come the same way."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from protocol_model.errors import BadInput
from protocol_model.spec import ModelError, Property, Variant

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel has the folder inside the package; a checkout has it beside.
_PROPERTIES = next(
    p for p in (_PACKAGE / "properties", _PACKAGE.parent / "properties") if p.is_dir()
)
_FIRST = "preemption.py"


@cache
def builtin_properties() -> tuple[Property, ...]:
    """Those that every run checks, unless told otherwise."""
    paths = sorted(_PROPERTIES.glob("*.py"), key=lambda path: (path.name != _FIRST, path))
    return tuple(each for path in paths for each in read_properties(path))


@cache
def builtin_questions() -> tuple[Property, ...]:
    """Those that are checked only by name."""
    paths = sorted(_PROPERTIES.glob("questions/*.py"))
    return tuple(each for path in paths for each in read_properties(path))


def read_properties(path: Path) -> list[Property]:
    found = [each for each in run_file(path).values() if isinstance(each, Property)]
    if not found:
        raise BadInput("the file defines no Safety, Liveness or NeverStuck property", path)
    return list(dict.fromkeys(found))


def read_variants(path: Path) -> list[Variant]:
    found = [each for each in run_file(path).values() if isinstance(each, Variant)]
    if not found:
        raise BadInput("the file defines no Variant", path)
    return list(dict.fromkeys(found))


def run_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise BadInput("no such file", path)
    try:
        with blaming([path]):
            return runpy.run_path(str(path))
    except SyntaxError as error:
        raise BadInput(error.msg, path, error.lineno) from None


@contextmanager
def blaming(paths: list[Path]) -> Iterator[None]:
    """An error that passes through one of the user's files is bad input, not our fault."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if Path(frame.filename) in paths]
        if theirs:
            cause = f"{type(error).__name__}: {error}"
            raise BadInput(cause, theirs[-1].filename, theirs[-1].lineno) from None
        if isinstance(error, ModelError):
            raise BadInput(str(error), paths[0] if paths else None) from None
        raise
