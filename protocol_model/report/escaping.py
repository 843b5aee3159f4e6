"""Keeps users' text as text in each format that has no library to do it."""

import re

from protocol_model.report.terminal import plain

_MARKDOWN = re.compile(r"[\\`*\[\]|~#$@!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=\S)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def printable(text: object) -> str:
    """With control characters spelt out, and those that XML forbids."""
    return re.sub("[\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], plain(text).plain)


def one_line(text: object) -> str:
    return " ".join(printable(text).split())


def markdown(text: object) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", escaped)  # It would begin a list.


def mermaid(text: object) -> str:
    """Mermaid reads `#60;` as a character, and never as syntax."""
    return re.sub(r"[^\w .,/()'-](?<![:](?= ))", lambda found: f"#{ord(found[0])};", one_line(text))
