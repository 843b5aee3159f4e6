"""What a site has that can change the answer to a question, and that is not modelled."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from protocol_model.errors import BadInput
from protocol_model.inputs.config import Origin
from protocol_model.site.account.conditions import CONDITIONS
from protocol_model.site.account.installed import knobs_of_a_newer_package
from protocol_model.site.account.table import Question, Row, is_classed, knob_rows, table
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site

_SIZE_OF_THE_MACHINE = {"detected cores", "detected memory"}


@dataclass(frozen=True)
class Gap:
    """A reason for which a pass is "unknown"."""

    name: str
    origin: Origin | None
    sentence: str

    @classmethod
    def of(cls, name: str, origin: Origin | None, row: Row) -> "Gap":
        return cls(name, origin, f"{name} is not modelled. {row.why}")

    def __str__(self) -> str:
        return f"{self.origin}: {self.sentence}" if self.origin else self.sentence


def gaps(site: Site, question: Question) -> tuple[Gap, ...]:
    """Those of the configs. A job has its own."""
    unread = (Gap(*each) for each in site.unread)
    found = (*unread, *_too_new(site), *_knobs(site, question), *_programs(site, question))
    return tuple({(gap.name, gap.origin): gap for gap in found}.values())


def _too_new(site: Site) -> Iterator[Gap]:
    for daemon in site.daemons:
        for knob in daemon.knobs:
            if not is_classed(knob) and knob.upper() in knobs_of_a_newer_package():
                sentence = f"{knob} is a knob of an HTCondor that is newer than any in the account."
                yield Gap(knob, daemon.origin(knob), sentence)


def _knobs(site: Site, question: Question) -> Iterator[Gap]:
    for daemon in (*site.daemons, *_masters(site)):
        for knob in daemon.knobs:
            for row in knob_rows(knob):
                if question in row.left_out_of and _has_effect(row, site, daemon, knob):
                    yield Gap.of(knob, daemon.origin(knob), row)


def _has_effect(row: Row, site: Site, daemon: Daemon, knob: str) -> bool:
    return (
        (not row.read_by or daemon.subsystem in row.read_by)
        and not _is_idle(row, daemon, knob)
        and (not row.sets or _is_mentioned(row, site))
        and all(CONDITIONS[name](site, daemon, knob) for name in row.when)
    )


def _is_idle(row: Row, daemon: Daemon, knob: str) -> bool:
    """A value that the config does not decide may be any, but for a limit that is scaled to the
    machine, as that of MAX_JOBS_RUNNING is by default."""
    with suppress(BadInput):
        text, depends_on = daemon.text(knob), daemon.depends_on(knob)
        others = (each[2:-1] for each in row.idle if each.startswith("$("))
        if (text, depends_on) in ((daemon.text(k), daemon.depends_on(k)) for k in others):
            return True
        if not depends_on and row.is_idle(text):
            return True
        if row.at_least is not None and _SIZE_OF_THE_MACHINE.issuperset(depends_on):
            return row.is_large_enough(daemon.config.number(knob, 0, daemon.name))
    return False


def _is_mentioned(row: Row, site: Site) -> bool:
    mention = re.compile("|".join(rf"\b{name}" for name in row.sets), re.IGNORECASE)
    for daemon in site.daemons:
        for knob in daemon.knobs:
            with suppress(BadInput):
                if row not in knob_rows(knob) and mention.search(daemon.text(knob) or ""):
                    return True
    return False


def _masters(site: Site) -> list[Daemon]:
    return [Daemon(config, "MASTER", "MASTER") for config in site.configs]


def _programs(site: Site, question: Question) -> Iterator[Gap]:
    """What the masters start. An entry goes by the program that it names, or else by its name."""
    programs = table("programs")
    for master in _masters(site):
        for knob in ("DAEMON_LIST", "MASTER_HA_LIST"):
            for entry in master.items(knob):
                program = re.search(r"condor_(\w+)(\.exe)?$", master.text(entry) or "")
                name = program[1] if program and program[1].upper() in programs.names else entry
                for row in programs.rows_for(name):
                    if question in row.left_out_of:
                        yield Gap.of(f"{entry} in {knob}", master.origin(knob), row)
    for second in site.negotiators[1:]:
        for row in programs.rows_for("SECOND_NEGOTIATOR"):
            if question in row.left_out_of:
                name = f"A second negotiator, {second.name},"
                yield Gap.of(name, second.origin("DAEMON_LIST"), row)
