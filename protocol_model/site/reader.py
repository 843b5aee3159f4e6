"""Reads a site: a config for each role, and the daemons that run with each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from protocol_model.errors import BadInput
from protocol_model.history.release import Release, chosen_release
from protocol_model.inputs.config import Config, read_config
from protocol_model.inputs.scenario import Scenario, load_scenario
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import AccessPoint, Machine, Site
from protocol_model.site.mistaken import refuse_submit_files
from protocol_model.site.options import SiteOptions

Given = TypeVar("Given", bound=SiteOptions)


@dataclass(frozen=True)
class _Host:
    """What one kind of host reads."""

    paths: tuple[Path, ...]
    settings: tuple[str, ...]


def read_site(
    options: SiteOptions, scenario: Scenario | None = None, without_files: Sequence[str] = ()
) -> Site:
    """`scenario` is one that is loaded already. `without_files` are settings to start from where
    no config is given."""
    scenario = scenario or (load_scenario(options.scenario) if options.scenario else None)
    given = scenario or Scenario("", Path())
    has_files = options.has_files or bool(given.configs) or any(m.configs for m in given.machines)
    first = () if has_files else tuple(without_files)

    def host(
        role: Iterable[Path] = (), own: Sequence[Path] = (), sets: Sequence[str] = ()
    ) -> _Host:
        paths = (*given.configs, *own, *options.configs, *role)
        return _Host(tuple(map(Path, paths)), (*first, *given.settings, *sets, *options.settings))

    points = [
        ("+".join(path.name for path in paths), 1, host(paths)) for paths in options.kinds_of_ep
    ]
    if not points or given.machines != Scenario.machines:
        points[:0] = [
            (f"machine {number}", each.count, host(own=each.configs, sets=each.settings))
            for number, each in enumerate(given.machines, start=1)
        ]
    common, manager, access = host(), host(options.cm), host(options.ap)
    hosts = [manager, access, *(each for *_, each in points)]
    asked = options.release or given.release
    configs = _read_all([common, *hosts], (asked and chosen_release(asked)) or None)
    for config in configs.values():
        refuse_submit_files(config)

    def daemons(subsystem: str, home: _Host) -> tuple[Daemon, ...]:
        return tuple(_at_home(configs[home], subsystem))

    def guests(subsystem: str, *homes: _Host) -> Iterator[Daemon]:
        """Those that another role's own config starts as well."""
        for other in dict.fromkeys(hosts):
            lists = {configs[each].origin("DAEMON_LIST", "MASTER") for each in (common, other)}
            is_meant = len(lists) > 1 and subsystem in ("STARTD", "SCHEDD")
            everywhere = () if is_meant else configs[common].daemons(subsystem)
            for name in () if other in homes else configs[other].daemons(subsystem):
                if name not in everywhere:
                    yield Daemon(configs[other], subsystem, name, is_listed=True)

    def central(subsystem: str) -> tuple[Daemon, ...]:
        return (*daemons(subsystem, manager), *guests(subsystem, manager))

    machines = [
        Machine(name if each.name == "STARTD" else f"{name} ({each.name})", count, each)
        for name, count, home in points
        for each in daemons("STARTD", home)
    ]
    for each in guests("STARTD", *(home for *_, home in points)):
        role = "central manager" if each.config is configs[manager] else "access point"
        machines.append(Machine(f"the {role}", 1, each))
    return Site(
        configs[common].release,
        tuple(machines) if len(machines) > 1 else (replace(machines[0], name=""),),
        tuple(map(AccessPoint, (*daemons("SCHEDD", access), *guests("SCHEDD", access)))),
        central("NEGOTIATOR"),
        central("COLLECTOR"),
        central("DEFRAG"),
        scenario,
        has_files,
    )


def under_other_config(
    options: Given, scenario: Scenario | None, configs: Sequence[Path]
) -> tuple[Given, Scenario | None]:
    """What --against asks for. `configs` take the place of the settings, and of the config that
    all roles read or, without one, of the only role's."""
    roles = [*["ep"] * len(options.ep), *(role for role in ("cm", "ap") if getattr(options, role))]
    if options.configs or (scenario and scenario.configs) or not roles:
        old = replace(options, configs=configs, settings=())
        return old, scenario and replace(scenario, configs=())
    if len(roles) > 1:
        raise BadInput(
            "--against takes the place of the config that is given without --ep, --cm or --ap: "
            "give the one that changes that way"
        )
    of_role: dict[str, Any] = {roles[0]: [configs] if options.ep else configs}
    return replace(options, settings=(), **of_role), scenario


def _at_home(config: Config, subsystem: str) -> Iterator[Daemon]:
    """One that DAEMON_LIST does not name is taken to run elsewhere."""
    listed = config.daemons(subsystem)
    for name in dict.fromkeys([subsystem, *listed, *config.local_daemons(subsystem)]):
        yield Daemon(config, subsystem, name, is_listed=name in listed)


def _read_all(hosts: Sequence[_Host], release: Release | None) -> dict[_Host, Config]:
    """Unless a release is given, the one that a dump states holds for the other roles too."""
    configs = {
        each: read_config(each.paths, each.settings, release) for each in dict.fromkeys(hosts)
    }
    stated = sorted({each.release for each in configs.values() if each.states_release})
    if release or not stated:
        return configs
    if len(stated) > 1:
        raise BadInput(
            f"the dumps are of HTCondor {' and '.join(map(str, stated))}. One release is checked "
            "at a time: run the command for each, with --release"
        )
    return {
        host: each if each.release == stated[0] else read_config(host.paths, host.settings, *stated)
        for host, each in configs.items()
    }
