"""TOML, with each real number's spelling kept: release 23.10 is not release 23.1."""

import tomllib
from typing import Any


class _Spelt(float):
    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=_Spelt)
