"""What the readers of trace files and gate files share."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from protocol_model.errors import BadInput

MAX_BYTES = 10_000_000


class Record(BaseModel):
    """An unknown key is refused, since to ignore it could change a verdict."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(error.strerror or str(error), path) from None
    except UnicodeDecodeError:
        raise BadInput("the file is not UTF-8 text", path) from None
    if len(text) > MAX_BYTES:
        raise BadInput(f"the file may have at most {MAX_BYTES:,} characters", path)
    return text


def first_fault(invalid: ValidationError) -> tuple[tuple[str | int, ...], str]:
    """The keys that lead to it, and the cause."""
    error = invalid.errors()[0]
    unknown = error["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    return error["loc"], "unknown key" if unknown else error["msg"].removeprefix("Value error, ")


def demand(condition: object, cause: str) -> None:
    """For pydantic's validators."""
    if not condition:
        raise ValueError(cause)
