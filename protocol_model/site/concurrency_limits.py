"""The concurrency limits of a negotiator's config. (Accountant.cpp: GetLimitMax)"""

from protocol_model.site.account.table import known_knobs
from protocol_model.site.daemon import Daemon

DEFAULT = "CONCURRENCY_LIMIT_DEFAULT"
UNLIMITED = 2308032


def knobs_for(limit: str) -> list[str]:
    """In upper case. The first that is set bounds the limit."""
    scope = limit.upper().rpartition(".")[0]
    return [f"{limit.upper()}_LIMIT", *[f"{DEFAULT}_{scope}"] * bool(scope), DEFAULT]


def maximum(negotiator: Daemon, limit: str) -> float:
    """One that the machine decides is taken to be large."""
    knob = negotiator.first_given(*knobs_for(limit))
    value = negotiator.number(knob, UNLIMITED)
    return UNLIMITED if value is None else value


def named_by(negotiator: Daemon) -> list[str]:
    """A limit for each knob that the user set to be one, and not as a macro for another knob."""
    config, knobs = negotiator.config, [knob.upper() for knob in negotiator.knobs]
    macros = {each.upper() for knob in knobs for each in config.references(knob, negotiator.name)}
    names = []
    for knob in knobs:
        if not (negotiator.text(knob) or "").replace(".", "", 1).isdecimal():
            continue
        if knob == DEFAULT or knob.startswith(f"{DEFAULT}_"):
            names.append(f"{knob.removeprefix(DEFAULT).lstrip('_')}.any".lstrip("."))
        elif knob.endswith("_LIMIT") and knob not in macros and knob not in known_knobs():
            names.append(knob.removesuffix("_LIMIT"))
    return [name.lower() for name in names]
