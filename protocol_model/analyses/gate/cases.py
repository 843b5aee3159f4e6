"""What a worker does: one cell of a matrix, or one committed counterexample."""

import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.counterexamples import Finding, of_prediction, of_verdicts
from protocol_model.analyses.gate.options import Command, Options
from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.replay import replay
from protocol_model.analyses.results import Result
from protocol_model.errors import BadInput
from protocol_model.inputs.scenario import load_scenario

RUNTIME = "required-runtime"
"""The name of an audit's one verdict."""


def run_case(options: Options) -> list[Finding]:
    return _COMMANDS[options.command](options)


def replay_problem(path: Path, options: Options) -> str | None:
    try:
        return replay(path, options.property_files, options.variant_files).problem
    except BadInput as error:
        return error.cause


def files_behind(options: Options) -> list[Path]:
    """Those that an entry's own files include or name. Bad input is left for its run to report."""
    from protocol_model.site.reader import read_site

    if not options.files:
        return []
    try:
        site = read_site(_pool(options))
    except BadInput:
        return []
    submitted = (each.submit for each in site.scenario.phases) if site.scenario else ()
    return [*(Path(name) for config in site.configs for name in config.files), *submitted]


def _pool(options: Options) -> PoolOptions:
    shared = {each.name for each in fields(PoolOptions)} & Options.model_fields.keys()
    return PoolOptions(**{name: getattr(options, name) for name in shared})


def _lemma_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "check-protocol"


def _check(options: Options) -> list[Finding]:
    search = CheckOptions(
        properties=options.properties,
        property_files=options.property_files,
        workers=1,
        max_states=options.max_states,
        timeout=options.timeout,
        cross_check=options.cross_check,
        lemma_folder=_lemma_folder(),
    )
    checked = check(_pool(options), search)
    return of_verdicts(checked)


def _prove(options: Options) -> list[Finding]:
    from protocol_model.analyses.prove import ProveOptions, prove

    proof = ProveOptions(
        options.properties,
        options.property_files,
        options.lemma_files,
        timeout=options.timeout,
        lemma_folder=_lemma_folder(),
    )
    return of_verdicts(prove(_pool(options), proof))


def _outcomes(options: Options) -> list[Finding]:
    from protocol_model.analyses.outcomes import Limits, Request, review
    from protocol_model.site.snapshot import read_snapshot

    limits = Limits.given(options.max_states, options.timeout)
    scenario = load_scenario(options.scenario) if options.scenario else None
    snapshot = read_snapshot(options.snapshots) if options.snapshots else None
    request = Request(scenario, _pool(options), options.bugs, snapshot)
    found = review(request, limits).prediction
    findings = {each.result.property: each for each in of_prediction(found)}
    if unknown := [name for name in options.properties if name not in findings]:
        raise BadInput(f"{unknown[0]} is no property of outcomes; those are {', '.join(findings)}")
    return [findings[name] for name in dict.fromkeys(options.properties or findings)]


def _audit(options: Options) -> list[Finding]:
    from protocol_model.analyses.audit import audit, parse_duration, spell_duration

    required = parse_duration(options.require_runtime or 0)
    audited = audit(
        _pool(options),
        options.submit,
        well_behaved=options.well_behaved,
        assume=options.assume,
        snapshots=options.snapshots,
    )
    notes = tuple(
        f"{cause} can evict a job after {spell_duration(audited.causes[cause].earliest or 0)}."
        for cause in audited.short_of(required)
    )
    promise = f"Only a command or a failure evicts a job within {spell_duration(required)}."
    verdict, scope = audited.guarantees(required), " ".join(audited.scope)
    return [Finding(Result(RUNTIME, promise, verdict, scope, notes=notes + audited.gaps))]


_COMMANDS: dict[Command, Callable[[Options], list[Finding]]] = {
    Command.CHECK: _check,
    Command.PROVE: _prove,
    Command.OUTCOMES: _outcomes,
    Command.AUDIT: _audit,
}
