"""Writes reports so that a failure leaves no half file and destroys no earlier report."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from protocol_model.errors import BadInput


def write_file(path: Path, text: str) -> None:
    write_files({path: text})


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
    except OSError as error:
        raise BadInput(f"cannot write here: {error.strerror}", path) from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
