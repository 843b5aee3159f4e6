"""The lines of a StartLog that matter, and one wording for each across releases.

This says only what a line is. Whether it may come where it does is for the model to say.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from protocol_model.inputs.logs.lines import ADDRESS, as_text

_SLOT = re.compile(rb"(?P<slot>[A-Za-z][\w.-]*)(?:\[(?P<job>\d+\.\d+)\])?: +")
_JOB = re.compile(rb"job ID is (\d+\.\d+)")
_JOB_OF_SLOT = re.compile(rb"\[(\d+\.\d+)")
_FAILED_STARTER = re.compile(
    rb"Starter pid (\d+) (?:died on signal|exited with status (?:1|4|44)\b)"
)
_ADDRESS = ADDRESS.decode()


class Fact(Enum):
    """A line that tells who and what, and that the model is not held to."""

    STARTS_UP = auto()
    VERSION = auto()
    ADDRESS = auto()
    EXITS = auto()
    ABORTS = auto()
    STRAY_REQUEST = auto()
    REQUEST = auto()
    REFUSAL = auto()
    OWNER = auto()
    JOB = auto()
    SHADOW = auto()
    GLOBAL_ID = auto()
    JOB_REPORTS = auto()
    STARTER_ENDS = auto()
    HIBERNATES = auto()
    COALESCES = auto()
    PARALLEL = auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and this is a key on every line.


@dataclass(frozen=True, slots=True)
class Meaning:
    says: str | Fact
    """A string is the wording that is compared with the model's."""
    slot: slice | None
    """Where the slot's name is, or None for a line about the whole startd.

    Before 8.7.10, a machine with one core leaves the name out."""


_ABOUT_THE_STARTD = {
    Fact.STARTS_UP: r"\*\* \S+ \(CONDOR_STARTD\) STARTING UP",
    Fact.VERSION: r"\*\* \$CondorVersion: \d+\.\d+\.\d+",
    Fact.ADDRESS: rf"DaemonCore: [Cc]ommand [Ss]ocket at {_ADDRESS}"
    rf"|Received match {_ADDRESS}"
    rf"|Error: can't find resource with ClaimId \({_ADDRESS}(?!.*REQUEST)",
    Fact.STRAY_REQUEST: r"Error: can't find resource with ClaimId .*\(REQUEST_CLAIM\)",
    Fact.EXITS: r"\*\*\*\* \S+ \(condor_STARTD\).* EXITING",
    Fact.ABORTS: r'ERROR ".*" at line \d+ in file',
    Fact.STARTER_ENDS: r"Starter pid \d+ (exited with status|died on signal) \d",
    Fact.HIBERNATES: r"ResMgr: This machine is about to enter hibernation",
    Fact.COALESCES: r"command_coalesce_slots\(\): creating",
}
_ABOUT_A_SLOT = {
    Fact.REFUSAL: r"Request to claim resource refused",
    Fact.REQUEST: r"Request accepted|Claiming protocol failed"
    r"|Preempting (preempting )?claim has correct|Got REQUEST_CLAIM|ClaimId from schedd .* doesn't",
    Fact.OWNER: r"Remote owner is \S",
    Fact.JOB: r"Remote job ID is \d+\.\d+",
    Fact.SHADOW: r"Got activate_claim request from shadow \(\S+\)",
    Fact.PARALLEL: r'Got universe "PARALLEL"',
    Fact.GLOBAL_ID: r"Remote global job ID is \S",
}

_COMPARED = re.compile(
    r"State [Cc]hange: (?!RunBenchmarks is|benchmarks completed)"
    r"|(Changing|Reverting) (state|activity|state and activity): "
    r"|Called deactivate_claim|Refusing request to claim|Request claim socket closed"
    r"|Replacing existing preempting claim|(Resource|Slot \S+) no longer needed, deleting"
)
_TO_EVERY_SLOT = re.compile(
    r"State change: received VACATE_ALL|Initiating \w+ draining|shutdown (graceful|fast)$"
    r"|The DaemonShutdown(Fast)? expression .*evaluated to TRUE"
)
_REWORDINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\s+", " "),
        (r"\.$", ""),
        (r"(?<=starter exited) :.*", ""),
        (r", Starter \S+$", ""),
        (r", evicting claim$", ""),
        (r"(?<=WANT_VACATE)_(VANILLA|VM)", ""),
        (r"undefined --> FALSE", "FALSE"),
        (r"(?<=Request claim socket closed).*", ""),
        (r"^Slot \S+(?= no longer needed)", "Resource"),
        (r"(?<=expression).*evaluated to TRUE.*", " is TRUE"),
    )
]

_LEFT_OUT = {
    "backfill": r"(?i)backfill|BOINC",
    "computing on demand (COD)": r"\bCOD\b",
    "job hooks": r"fetch",
    "a reconfiguration that removes slots": r"no longer needed by configuration",
}


def wording(message: str) -> str | None:
    """A line that is compared with the model, without what varies. None for any other line.

    The model's own lines go through here too.
    """
    if not (_COMPARED.match(message) or _TO_EVERY_SLOT.match(message)):
        return None
    for pattern, plain in _REWORDINGS:
        message = pattern.sub(plain, message)
    return message


def reaches_every_slot(said: str) -> bool:
    return bool(_TO_EVERY_SLOT.match(said)) or said.startswith("The DaemonShutdown")


def left_out(said: str) -> str | None:
    """The part of HTCondor that a line belongs to, if the model leaves it out on purpose."""
    return next((part for part, sign in _LEFT_OUT.items() if re.search(sign, said)), None)


def _finder(facts: dict[Fact, str]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{fact.name}>{sign})" for fact, sign in facts.items()))


_FACT = _finder(_ABOUT_THE_STARTD | _ABOUT_A_SLOT)


def parse(shape: bytes, start: int) -> Meaning | None:
    named = _SLOT.match(shape, start)
    if named and named["slot"] in (b"DaemonCore", b"Error", b"ResMgr"):
        named = None
    slot = slice(*named.span("slot")) if named else slice(0, 0)
    message = as_text(shape[named.end() if named else start :])
    if said := wording(message):
        return Meaning(said, None if reaches_every_slot(said) else slot)
    if (found := _FACT.match(message)) and found.lastgroup:
        fact = Fact[found.lastgroup]
        return Meaning(fact, slot if fact in _ABOUT_A_SLOT else None)
    if named and named["job"] and message.startswith("Received final"):
        return Meaning(Fact.JOB_REPORTS, slot)
    return None


def is_start_log(shape: bytes, start: int) -> bool:
    """Whether only a startd writes this line."""
    meaning = parse(shape, start)
    if meaning is None or meaning.says in (Fact.VERSION, Fact.ADDRESS, Fact.ABORTS):
        return False
    if meaning.says is Fact.STARTER_ENDS:  # A schedd has starters too.
        return False
    return not str(meaning.says).startswith("The DaemonShutdown")


@lru_cache(maxsize=10_000)
def parent_of(slot: str) -> str:
    """The partitionable slot of a dynamic one. Any other is its own."""
    dynamic = re.fullmatch(r"(.*\d)_\d+", slot)
    return dynamic[1] if dynamic else slot


@lru_cache(maxsize=1000)
def _owner(name: bytes) -> str | None:
    return as_text(name) or None


def owner_in(line: bytes) -> str | None:
    return _owner(line.partition(b"Remote owner is ")[2])


def job_in(line: bytes) -> str | None:
    """From `Remote job ID is 1.0`, or from `slot1[1.0]:`."""
    found = _JOB.search(line) or _JOB_OF_SLOT.search(line)
    return found[1].decode() if found else None


def version_in(line: bytes) -> tuple[int, ...]:
    return tuple(map(int, re.findall(rb"\d{1,9}", line.partition(b"CondorVersion")[2])[:3]))


def address_in(line: bytes) -> bytes:
    address: bytes = re.findall(ADDRESS, line)[0]
    return address


def failed_starter_in(line: bytes) -> bytes | None:
    """The pid of a starter that died, or gave up on an error of its own."""
    found = _FAILED_STARTER.search(line)
    return found[1] if found else None
