"""What of a trace, a scenario or a --set may reach real daemons.

Traces get passed around, so none of them is trusted. Every value is expanded here, and is written
under a bare name with no macro left in it.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from protocol_model.analyses.reproduce.daemons.layout import Layout
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.errors import BadInput
from protocol_model.inputs.config import SET_OPTION, Config, read_config
from protocol_model.site.account.table import is_known, knob_rows, table

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_PLAIN = re.compile(r"(?i)true|false|-?[\d.]+(e\+?\d+)?")
_ONE_LINE = re.compile(r"[^$\x00-\x1f\x7f]*(?<!\\)")
_REACHES_OUT = re.compile(
    r"(?i)(?!GROUP_)(.*(HOST|DOMAIN|CRON|INVENTORY|HOOK|CGROUP|HIBERNATE|ENFORCE_DISK|TRANSFORM"
    r"|TRANSFERS|RLIMIT|_WITH_TCP|_PREFIX|DEFRAG|UNIVERSE|THREADS|USER_MAP).*"
    r"|(SYSTEM_|EXTENDED_)?SUBMIT_.*)"
)
"""The analyses read these too, but they name programs and hosts, or act on the machine."""
_TUNING = re.compile(r"(?i)(NEGOTIATOR|COLLECTOR_FORWARD|MATCH|CLAIM|REQUEST_CLAIM)_.*")
_ALSO = re.compile(r"(?i)HAD_USE_PRIMARY|CONSUMPTION_\w+")
"""They change runs, though the account has them as covered, or as acting through another knob."""
_NAMES_A_PLACE = re.compile(
    r"(?i).*(addr|sinful|cmd|path|plugin|hook|url|chroot|remaps|destination|keyword|parrot).*"
    r"|.*(dir|files?|log|host(name)?|shell)|machine|transferintermediate"
)
_STRING = re.compile(r'"(?:\\.|[^"\\])*"?')
_PLACE_IN_STRING = re.compile(r"/|<\[?\w+[.:]")
_OWNER = re.compile(r"(?i)\b(Owner|User)\b")
_NAMES_A_USER = re.compile(r'(?i)Remote(Owner|User)\s*(=\?=|==|=!=|!=)\s*"|@\w')
_BARE_PATH = re.compile(r"(^|,) *[.~]*/")
_TAKEN_MACROS = re.compile(
    r"(?i)NAME|POOL|ACCOUNT|S?BIN|PORT_.*|USER|CPU_AFFINITY|NAME_PREFIX|BACKFILL|.*\..*"
    r"|(DC)?(STARTD|STARTER|SHADOW|SCHEDD|NEGOTIATOR|COLLECTOR|TOOL|SUBMIT)_.*"
)
"""A slot's attribute is a macro too. These give the private pool its folder and addresses, or are
knobs after a slot's prefix, as SLOT1_USER is, or are built from a daemon's name."""
_MATCHED_ON = re.compile(
    r"(?i)accountinggroup|acctgroup(user)?|rank|requirements|request(?!ed)\w+|concurrencylimits(expr)?"
    r"|(pre|post)?jobprio[12]?|niceuser|maxjobretirementtime|jobmaxvacatetime|wantclaiming"
)
_LEFT_TO_HTCONDOR = re.compile(
    r"(?i)user|filesystemdomain|jobuniverse|jobstatus|(image|executable|residentset)size|\w+usage"
    r"|transferinputsizemb|num(job|shadow)starts|jobruncount"
)
"""Our job has these as any new job has."""


def is_policy(knob: str, text: str) -> bool:
    """By the account: an analysis reads it, or it is a number or switch that tunes matchmaking."""
    general = re.sub(r"(?i)^SLOT(_TYPE_)?\d+_(?!PARTITIONABLE$)", "", knob)
    rows = [row for row in knob_rows(general) if row.bears_on]
    is_prefixed = "." in knob and not knob.upper().startswith("GROUP_")
    if general.upper().endswith("_LIMIT"):
        return bool(_PLAIN.fullmatch(text)) and any(row.modelled for row in rows)
    if is_prefixed or _REACHES_OUT.fullmatch(general):
        return False
    is_tuning = bool(_TUNING.fullmatch(general) and _PLAIN.fullmatch(text))
    return bool(_ALSO.fullmatch(general)) or any(row.modelled or is_tuning for row in rows)


def admitted(config: Config, subsystem: str, read: Collection[str] = ()) -> dict[str, str]:
    """The knobs of matchmaking and policy that a daemon sees, with a startd's own attributes.

    `read` has the slots' attributes, in lower case, without which the pool would be another.
    """
    texts = {name.upper(): config.get(name, subsystem) or "" for name in config.names(subsystem)}
    lists = [name for name in texts if re.fullmatch(r"(\w+_)?STARTD_(ATTRS|EXPRS)", name)]
    published = {item.upper() for name in lists for item in config.items(name, subsystem)}
    knobs = {}
    for name, text in texts.items():
        attribute = re.sub(r"^SLOT(_TYPE_)?\d+_", "", name)
        if is_policy(name, text) or (attribute in published and _is_sites_own(attribute, text)):
            knobs[name] = checked(name, text)
        elif attribute in published and attribute.lower() in read:
            demand_slot_attribute(attribute, text)
    for name in knobs.keys() & lists:
        items = config.items(name, subsystem)
        knobs[name] = " ".join(i for i in items if is_policy(i, "") or _is_sites_own(i, ""))
    return knobs


def with_settings(layout: Layout, settings: Sequence[str]) -> Layout:
    """Each daemon's knobs, passed through the same filter, after `settings` have changed them."""
    daemons, read = [], {}
    for daemon in layout.daemons:
        own = tuple(f"{knob}={checked(knob, text)}" for knob, text in daemon.knobs.items())
        if own not in read:
            read[own] = read_config([], [*own, *settings])
        daemons.append(replace(daemon, knobs=admitted(read[own], daemon.kind.upper())))
    return replace(layout, daemons=tuple(daemons))


def knobs_set_by(settings: Sequence[str]) -> dict[str, str]:
    """With their values; in upper case, without a daemon's prefix. A macro may serve another."""
    if not settings:
        return {}
    config, knobs = read_config([], settings), {}
    for name in config.names():
        knob = re.sub(r"(?i)^(STARTD|SCHEDD|NEGOTIATOR|COLLECTOR)\.", "", name).upper()
        is_used = sum(knob in re.findall(r"\w+", each.upper()) for each in settings) > 1
        is_macro = is_used and not is_known(knob)
        knobs[knob] = config.get(name) or ""
        if not is_macro and not is_policy(knob, knobs[knob]):
            raise BadInput(f"{name} is no knob of matchmaking or policy", SET_OPTION)
    return knobs


def job_attributes(ad: Mapping[str, str]) -> dict[str, str]:
    """`ad` has what some expression reads. To leave any of it out would stage other jobs."""
    known = table("job_attributes")
    kept = {}
    for name, text in ad.items():
        is_users_own = not known.rows_for(name) and not _NAMES_A_PLACE.fullmatch(name)
        if is_users_own or _MATCHED_ON.fullmatch(name):
            kept[name] = checked(name, text)
        elif not _LEFT_TO_HTCONDOR.fullmatch(name):
            raise CannotStage(f"the jobs' {name} is read, and a private pool's jobs cannot have it")
    return kept


def demand_slot_attribute(name: str, text: str) -> None:
    if not is_policy(name, text) and not _is_sites_own(name, text):
        raise CannotStage(f"the slots' {name} is read, and a private pool's slots cannot have it")


def checked(name: str, text: str) -> str:
    if not _NAME.fullmatch(name) or not _ONE_LINE.fullmatch(text.strip()):
        raise CannotStage(f"{name!r} has a name or value that HTCondor would expand or split")
    if _holds_a_place(text):
        raise CannotStage(f"the value of {name} may name a program, path or host")
    return text.strip()


def checked_users(names: Iterable[str]) -> None:
    for name in names:
        if not _NAME.fullmatch(name):
            raise CannotStage(f"{name!r} cannot be the name of a submitter")


def reads_owner(text: str) -> bool:
    """In a private pool all jobs have one owner, and it has a domain of its own."""
    return bool(_NAMES_A_USER.search(text) or _OWNER.search(_STRING.sub('""', text)))


def _is_sites_own(attribute: str, text: str) -> bool:
    is_a_knob = is_known(attribute) or is_known(f"STARTD_{attribute}")
    is_taken = is_a_knob or _TAKEN_MACROS.fullmatch(attribute)
    return not (is_taken or _NAMES_A_PLACE.fullmatch(attribute) or _holds_a_place(text))


def _holds_a_place(text: str) -> bool:
    return bool(_BARE_PATH.search(text)) or any(map(_PLACE_IN_STRING.search, _STRING.findall(text)))
