"""Wording that every part of the program shares."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], link: str = "and") -> str:
    return f" {link} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
