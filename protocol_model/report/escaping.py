"""Keeps users' text as text in each format that has no library to do it."""

import re
from hashlib import sha256

from protocol_model.report.terminal import plain

_MARKDOWN = re.compile(r"[\\`*\[\]|~#$@!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|:(?=\S)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def printable(text: object) -> str:
    """With control characters spelt out, and those that XML forbids."""
    return re.sub("[\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], plain(text).plain)


def one_line(text: object) -> str:
    return " ".join(printable(text).split())


def markdown(text: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)


def mermaid(text: object) -> str:
    """Mermaid reads `#60;` as a character, and never as syntax."""
    return re.sub(r"[^\w .,/()'-](?<![:](?= ))", lambda found: f"#{ord(found[0])};", one_line(text))


def file_name(name: str) -> str:
    """The name itself if it is harmless; else its harmless part, kept apart by a digest."""
    if re.fullmatch(r"\w[\w.+-]{0,119}", name) and name.lower() not in ("index", "readme"):
        return name
    digest = sha256(name.encode(errors="replace")).hexdigest()[:8]
    return "-".join([*re.findall(r"\w+", name[:60], re.ASCII), digest])
