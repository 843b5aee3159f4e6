"""Strings as pairs of integers, which spares us Z3's string theory.

The first integer stands for the string in lower case, and is negative if it has no letters. The
second stands for its spelling: 0 for lower case, 1 for upper case, others for the mixtures.
"""

from collections import defaultdict
from itertools import islice, product
from string import ascii_lowercase, ascii_uppercase

LOWER_CASE, UPPER_CASE = 0, 1

# strcasecmp folds ASCII only.
_TO_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_TO_UPPER = str.maketrans(ascii_lowercase, ascii_uppercase)

# One table for the process, so that terms from any two translations can be compared.
_codes: dict[str, int] = {}
_spellings: defaultdict[int, list[str]] = defaultdict(list)


def encode(text: str) -> tuple[int, int]:
    lower, upper = text.translate(_TO_LOWER), text.translate(_TO_UPPER)
    code = _codes.setdefault(lower, (len(_codes) + 1) * (-1 if lower == upper else 1))
    spellings = _spellings[code]
    spellings += [new for new in dict.fromkeys((lower, upper, text)) if new not in spellings]
    return code, spellings.index(text)


def decode(code: int, spelling: int) -> str:
    """The string that was encoded so, or else an invented one that compares as the pair does."""
    known = _spellings.get(code) or _invented(code)
    if code < 0:
        return known[0]
    if 0 <= spelling < len(known):
        return known[spelling]
    cases = product(*(dict.fromkeys(pair) for pair in zip(known[0], known[1], strict=True)))
    unused = [text for text in map("".join, islice(cases, 256)) if text not in known] or known
    return unused[spelling % len(unused)]


def _invented(code: int) -> list[str]:
    text = f"#{-code}" if code < 0 else f"other{code}"
    while text in _codes:
        text += "'"
    return [text, text.upper()]
