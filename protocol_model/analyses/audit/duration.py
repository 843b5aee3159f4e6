"""Lengths of time, as users type and read them."""

import re

from protocol_model.errors import BadInput

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,12}(?:\.[0-9]{1,6})?) *([dhms]) *"


def parse_duration(text: str | int) -> int:
    """Seconds, from `39600`, `11h`, `1.5d` or `1h30m`."""
    typed = str(text).strip().lower()
    if re.fullmatch(r"[0-9]{1,12}", typed):
        return int(typed)
    if not re.fullmatch(f"(?:{_PART})+", typed):
        raise BadInput(f"{str(text)[:40]!r} is no duration: write 39600, 90m, 11h or 1d12h")
    return round(sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, typed)))


def spell_duration(seconds: int) -> str:
    """As in `45 s` and `39,000 s (10h50m)`."""
    parts, rest = "", seconds
    for unit, size in _UNITS.items():
        count, rest = divmod(rest, size)
        parts += f"{count}{unit}" if count else ""
    return f"{seconds:,} s" + (f" ({parts})" if seconds >= 120 else "")
