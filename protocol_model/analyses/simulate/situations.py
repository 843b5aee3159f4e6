"""The situations that a run can be asked to reach."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import builtin_properties, builtin_questions, load
from protocol_model.spec import Property, Safety
from protocol_model.spec.properties import Situation


def _properties(files: Sequence[Path]) -> list[Property]:
    own = (each for path in files for each in load(path).properties)
    return [*builtin_properties(), *builtin_questions(), *own]


def _situations(files: Sequence[Path]) -> Iterator[Situation]:
    yield from (watch.situation for each in _properties(files) for watch in each.watches)
    for path in files:
        yield from (each for each in load(path).names.values() if isinstance(each, Situation))


def named_situations(files: Sequence[Path] = ()) -> dict[str, Situation]:
    """A user's own take the place of ours of the same name."""
    return {each.name: each for each in _situations(files)}


def safety_named(name: object) -> list[Safety]:
    """A run that is led to violate it must be judged by it, even if it is not usually checked."""
    ours = (each for each in _properties(()) if isinstance(each, Safety))
    return [each for each in ours if each.name == str(name).replace("_", "-")]


def situations_named(name: str, files: Sequence[Path]) -> Sequence[Situation]:
    """The name of a safety property stands for all that violate it."""
    known: dict[str, Sequence[Situation]] = {
        each.name: each.never for each in _properties(files) if isinstance(each, Safety)
    }
    known |= {key: [each] for key, each in named_situations(files).items()}
    if found := known.get(name) or known.get(name.replace("_", "-")):
        return found
    like = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
    raise BadInput(f"unknown situation {name}. `check-protocol list` names them all.{like}")
