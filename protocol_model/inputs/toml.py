"""TOML, with each real number's spelling kept: release 23.10 is not release 23.1."""

import re
import tomllib
from pathlib import Path
from typing import Any

from protocol_model.errors import BadInput


class _Spelt(float):
    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=_Spelt)
    except RecursionError:
        raise BadInput("values are nested too deeply", path) from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise BadInput(f"not TOML: {error}", path, int(line[1]) if line else None) from None
