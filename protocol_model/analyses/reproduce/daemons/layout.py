"""Which daemons a private pool has, how they are linked, and the files that say so."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

Knobs = Mapping[str, str]

DOMAIN = "pool.invalid"
LOOPBACK, OTHER_LOOPBACK = "127.0.0.1", "127.0.0.2"
NEGOTIATOR = "negotiator"
CHOICES = "choices"
"""In a startd's folder: the attributes that are written there go into its slots' ads."""
CLUSTERS_PER_SCHEDD = 1000

_DEFAULTS = {
    "NEGOTIATOR_INTERVAL": "1",
    "NEGOTIATOR_CYCLE_DELAY": "1",
    "NEGOTIATOR_MIN_INTERVAL": "1",
    "NEGOTIATOR_MAX_TIME_PER_CYCLE": "86400",
    "UPDATE_INTERVAL": "1",
    "POLLING_INTERVAL": "1",
    "SCHEDD_INTERVAL": "2",
    "SCHEDD_MIN_INTERVAL": "1",
    "SCHEDD_INTERVAL_TIMESLICE": "1",
    "COLLECTOR_QUERY_WORKERS": "0",
    "UID_DOMAIN": DOMAIN,
    "DISK": "104857600",
}
_JOB = """\
# It sleeps until it is told, through a pipe, to complete, to fail or to obey a signal.
trap 'is_signalled=yes' TERM
exec 3<>"$1"
until read -r order <&3; do :; done
while [ "$order" = stop ] && [ -z "$is_signalled" ]; do /bin/sleep 1; done
[ "$order" != fail ]
"""


@dataclass(frozen=True)
class Daemon:
    name: str
    kind: str
    knobs: Knobs = field(default_factory=dict)
    """Those of matchmaking and policy."""
    wiring: Knobs = field(default_factory=dict)
    """Those that the plan relies on, such as addresses. They never come from the input."""
    may_end: bool = False
    """The plan has it shut down or abort."""


@dataclass(frozen=True)
class Link:
    """A relay in front of a daemon."""

    name: str
    to: str
    is_front: bool = False
    """It has the daemon's own port on another loopback address, which the daemon advertises."""


@dataclass(frozen=True)
class Layout:
    daemons: tuple[Daemon, ...]
    links: tuple[Link, ...]
    jobs: Mapping[str, str]
    """The submit files, by name."""

    def named(self, kind: str) -> list[str]:
        return [each.name for each in self.daemons if each.kind == kind]

    def files(self) -> dict[str, str]:
        private = Path(__file__).with_name("private.conf").read_text()
        configs = {f"{each.name}.conf": "\n".join(_config(each)) for each in self.daemons}
        return {**configs, "private.conf": private, "job.sh": _JOB, **self.jobs}


def address(*names: str) -> str:
    """Of these daemons or links, in a config."""
    return ", ".join(f"{LOOPBACK}:$(PORT_{name})" for name in names)


def schedd(name: str, number: int, knobs: Knobs, collectors: list[str]) -> Daemon:
    """No two schedds give a job the same id. They are counted from 0."""
    first = str(number * CLUSTERS_PER_SCHEDD + 1)
    wiring = {"COLLECTOR_HOST": address(*collectors), "SCHEDD_CLUSTER_INITIAL_VALUE": first}
    return Daemon(name, "schedd", knobs, wiring)


def submit_file(
    attributes: Mapping[str, str], count: int = 1, *, obeys_orders: bool = False
) -> str:
    """Our own sleeping job. One that obeys orders needs `pipe=NAME` on the command line."""
    program = ("/bin/sh", "job.sh $(pipe)") if obeys_orders else ("/bin/sleep", "86400")
    return "\n".join(
        [
            f"executable = {program[0]}",
            f"arguments = {program[1]}",
            "transfer_executable = false",
            "should_transfer_files = no",
            "notification = never",
            *(f"MY.{name} = {text}" for name, text in attributes.items()),
            f"queue {count}\n",
        ]
    )


def _config(daemon: Daemon) -> Iterator[str]:
    yield from (f"NAME = {daemon.name}", "include : here.conf")
    defaults = {knob: text for knob, text in _DEFAULTS.items() if knob not in daemon.knobs}
    for title, knobs in (
        ("Fast timers, and a made-up machine", defaults),
        ("Matchmaking and policy", daemon.knobs),
        ("What the plan relies on", daemon.wiring),
    ):
        if knobs:
            yield f"\n# {title}"
            yield from (f"{knob} = {text}" for knob, text in knobs.items())
    yield "\ninclude : private.conf\n"
