"""Loads properties and variants from Python files. The built-in properties come the same way."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from protocol_model.errors import BadInput
from protocol_model.spec import Action, ModelError, Property, Variant
from protocol_model.spec.types import Origin, collecting
from protocol_model.spec.users_code import is_users

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel has the folder inside the package; a checkout has it beside.
BUILT_IN_PROPERTIES = next(
    p for p in (_PACKAGE / "properties", _PACKAGE.parent / "properties") if p.is_dir()
)
_FIRST = "preemption.py"


@dataclass(frozen=True)
class PythonFile:
    names: Mapping[str, Any]
    variants: Sequence[Variant]
    properties: Sequence[Property]
    """All that it makes or imports, whether or not it gives them a name."""


@cache
def builtin_properties() -> tuple[Property, ...]:
    """Those that every run checks, unless told otherwise."""
    paths = sorted(BUILT_IN_PROPERTIES.glob("*.py"), key=lambda path: (path.name != _FIRST, path))
    return tuple(each for path in paths for each in read_properties(path))


@cache
def builtin_questions() -> tuple[Property, ...]:
    """Those that are checked only by name."""
    paths = sorted(BUILT_IN_PROPERTIES.glob("questions/*.py"))
    return tuple(each for path in paths for each in read_properties(path))


def read_properties(path: Path) -> list[Property]:
    if not (found := load(path).properties):
        raise BadInput("the file defines no Safety, Liveness or NeverStuck property", path)
    return list(found)


def read_variants(path: Path) -> list[Variant]:
    if not (found := load(path).variants):
        raise BadInput("the file defines no Variant", path)
    for variant in found:
        if is_users(variant.origin.file) and not (variant.replacements or variant.additions):
            raise BadInput(
                f"{variant.name} changes nothing. Mark a function with @variant.replaces(rule), or "
                "an action with @variant.adds",
                *variant.origin,
            )
    return list(found)


def run_file(path: Path) -> Mapping[str, Any]:
    return load(path).names


_loaded: dict[tuple[Path, bytes], PythonFile] = {}


def load(path: Path) -> PythonFile:
    """A file is run once, however often it is given, so all its uses share its variables."""
    if not path.is_file():
        raise BadInput("no such file", path)
    key = path.resolve(), path.read_bytes()
    if key not in _loaded:
        _loaded[key] = _run(path, key[1])
    return _loaded[key]


def _run(path: Path, source: bytes) -> PythonFile:
    try:
        code = compile(source, str(path), "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise BadInput(error.args[0], path, getattr(error, "lineno", None)) from None
    # dataclasses look the module up, so it takes the name of one that exists.
    names: dict[str, Any] = {"__name__": __name__, "__file__": str(path)}
    with blaming([path]), collecting() as made:
        exec(code, names)
    own = [each for each in made if each.origin.file == str(path)]
    things = {id(each): each for each in (*own, *names.values())}.values()
    variants = [each for each in things if isinstance(each, Variant)]
    added = {action for variant in variants for action in variant.additions}
    for each in own:
        if isinstance(each, Action) and each not in added:
            raise BadInput(
                f"no variant adds the action {each.name}: use @variant.adds", *each.origin
            )
    return PythonFile(names, variants, [each for each in things if isinstance(each, Property)])


@contextmanager
def blaming(paths: Sequence[Path] = ()) -> Iterator[None]:
    """An error that passes through the user's code is bad input, not our fault."""
    try:
        yield
    except (Exception, SystemExit) as error:
        places = [
            Origin(f.filename, f.lineno or 0) for f in traceback.extract_tb(error.__traceback__)
        ]
        if isinstance(error, ModelError) and error.origin:
            places.append(error.origin)
        in_files = (place for place in places if not place.file.startswith("<"))
        theirs = [place for place in in_files if Path(place.file) in paths or is_users(place.file)]
        cause = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        if theirs:
            raise BadInput(cause, *theirs[-1]) from None
        if isinstance(error, ModelError):
            raise BadInput(cause, paths[0] if paths else None) from None
        raise
