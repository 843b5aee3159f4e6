"""Writes reports so that a failure leaves no half file and destroys no earlier report."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from protocol_model.analyses.workers import exiting_on_sigterm
from protocol_model.errors import BadInput

SIGNATURE = "written by check-protocol"
_COMMENTS = {".html": "<!-- {} -->", ".md": "<!-- {} -->", ".xml": "<!-- {} -->", ".smt2": "; {}"}
_COMMENTS[".pml"] = "/* {} */"
_COMMENTS |= dict.fromkeys((".conf", ".sub", ".sh", "Log"), "# {}")
_COMMENTS |= {".ads": "# {}", ".config": "# {}"}
_SIGNED_WITHIN = (f'"generator": "{SIGNATURE}"', '"format": "check-protocol trace"')
"""JSON has no comments."""
_INDEXES = ("index.html", "index.md")


def write_out(folder: Path, texts: Mapping[Path, str], outdated: Sequence[str] = ()) -> None:
    """Write a run's reports. They replace only reports. An earlier run's index would pass for this
    run's, and is removed, as are its reports whose names match a pattern in `outdated`."""
    for path in texts:
        if path.is_file() and not is_ours(path):
            cause = "check-protocol did not write this file; move it, or give --out another folder"
            raise BadInput(cause, path)
    write_files({path: _signed(path, text) for path, text in texts.items()})
    for path in [each for pattern in (*_INDEXES, *outdated) for each in folder.glob(pattern)]:
        if path not in texts and path.is_file() and is_ours(path):
            path.unlink()


def _signed(path: Path, text: str) -> str:
    return f"{text}\n{comment}\n" if (comment := _comment(path)) else text


def _comment(path: Path) -> str | None:
    forms = (form for ending, form in _COMMENTS.items() if path.name.endswith(ending))
    return next((form.format(SIGNATURE) for form in forms), None)


def is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(200).decode(errors="replace")
        file.seek(max(0, path.stat().st_size - 200))
        tail = file.read().decode(errors="replace")
    if comment := _comment(path):
        return tail.rstrip().endswith(comment)
    return any(signature in head for signature in _SIGNED_WITHIN)


@exiting_on_sigterm()
def write_files(texts: Mapping[Path, str]) -> None:
    """No file is replaced until all have been written beside their places. Folders are made."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            if path.exists() and not path.is_file():
                raise BadInput("cannot write here: it is not a regular file", path)
            place = path.resolve()
            place.parent.mkdir(parents=True, exist_ok=True)
            drafts[place] = place.with_name(f".{secrets.token_hex(8)}.tmp")
            drafts[place].write_bytes(text.encode(errors="backslashreplace"))
        for path, draft in drafts.items():
            draft.replace(path)
    except FileExistsError as error:
        raise BadInput("cannot write here: it is not a folder", error.filename) from error
    except OSError as error:
        raise BadInput(f"cannot write here: {error.strerror}", path) from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
