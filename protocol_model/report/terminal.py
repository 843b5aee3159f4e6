"""Writing to a terminal, where users' text must stay text."""

import re

from rich.console import Console
from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object, style: str = "") -> Text:
    """`text` as a terminal may safely show it: no markup, and control characters spelt out."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text)), style)


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
