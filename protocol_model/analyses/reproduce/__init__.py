"""`reproduce`: plays a trace or a scenario on real daemons, in a private pool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from protocol_model.analyses.replay import Replay, replay, replay_protocol
from protocol_model.analyses.reproduce import admission, timers
from protocol_model.analyses.reproduce.daemons.health import Spoiled
from protocol_model.analyses.reproduce.daemons.installation import Installation
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool, Stalled, private_pool
from protocol_model.analyses.reproduce.queue.staging import stage_cycles, stage_scenario
from protocol_model.analyses.reproduce.results import CannotStage, Judgement, Reproduction
from protocol_model.analyses.reproduce.staging import Needs, Report, Staging
from protocol_model.analyses.reproduce.steps.staging import bugs_shipped_in, goes_alike, stage_steps
from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.scenario import load_scenario
from protocol_model.protocol.pool import Fix
from protocol_model.traces.file import ProtocolTrace

__all__ = ["Judgement", "Reproduction", "reproduce"]

TRIES = 3


def reproduce(
    source: str | Path,
    condor: str | Path | None = None,
    settings: Sequence[str] = (),
    *,
    prepare_only: bool = False,
    tries: int = TRIES,
    property_files: Sequence[Path] = (),
    bugs: Sequence[str] = (),
    progress: Report = lambda _: None,
) -> Reproduction:
    """`source` is a trace or a scenario. `settings` change the real pool, and not the plan."""
    if tries < 1:
        raise BadInput("tries must be at least 1")
    changed = admission.knobs_set_by(settings)
    is_trace = Path(source).suffix.lower() == ".json"
    given = _replayed(Path(source), property_files, bugs) if is_trace else load_scenario(source)
    installation = None if prepare_only else Installation.find(Path(condor) if condor else None)
    version = installation.version() if installation else None
    if isinstance(given, Replay):
        needs, stage = _stage_trace(given, property_files, bugs)
    else:
        installed = Release.parse(version) if version else None
        needs, stage = stage_scenario(replace(given, release=given.release or installed))
    unmet = needs.unmet_by(version or str(Release.V25))
    result = Reproduction(Judgement(None, "Nothing was started."), version=version, needs=unmet)
    try:
        staging = stage()
        staging = replace(staging, layout=admission.with_settings(staging.layout, settings))
        result = replace(
            result, steps=staging.steps, notes=staging.notes, files=staging.layout.files()
        )
        if not installation:
            return replace(result, is_prepared=True)
        if unmet and not condor:
            raise CannotStage(f"it needs {unmet}. Give such a build with --condor")
        result = _play(result, staging, installation, changed, tries, progress)
    except CannotStage as cause:
        return replace(result, judgement=Judgement(None, f"It cannot be staged: {cause}."))
    if result.reproduced is False and unmet:
        # No version number tells whether a build has a patch.
        reason = f"{result.judgement.reason} That refutes nothing, unless this is {unmet}."
        return replace(result, judgement=replace(result.judgement, reproduced=None, reason=reason))
    return result


def _replayed(path: Path, property_files: Sequence[Path], bugs: Sequence[str]) -> Replay:
    replayed = replay(path, property_files, bugs)
    if replayed.problem:
        raise BadInput(f"it does not replay in the model: {replayed.problem}", path)
    return replayed


def _stage_trace(
    replayed: Replay, property_files: Sequence[Path], bugs: Sequence[str]
) -> tuple[Needs, Callable[[], Staging]]:
    stored = replayed.stored
    release, shipped = stored.pool.release, bugs_shipped_in(stored.pool.release)
    patches = [f"the variant {name}" for name in stored.bugs if name not in shipped]
    if not isinstance(stored, ProtocolTrace):
        return Needs(release, tuple(patches)), partial(stage_cycles, stored, replayed.trace)
    if stored.pool.fix is not Fix.shipped_in(release):
        patches.append(f"the fix “{stored.pool.fix}”")
    again = partial(replay_protocol, files=property_files, bugs=bugs)
    needs = Needs(release, tuple(patches), partial(goes_alike, stored, replayed.trace, again))
    return needs, partial(stage_steps, stored, replayed, again)


def _play(
    result: Reproduction,
    staging: Staging,
    installation: Installation,
    changed: Mapping[str, str],
    tries: int,
    progress: Report,
) -> Reproduction:
    """Timing and chance have a say, so a run that fails is repeated, until two fail alike."""
    earlier: list[Judgement] = []
    for run in range(1, tries + 1):
        with private_pool(installation, staging.layout) as pool:
            judgement, logs = _once(staging, pool, changed, partial(_tell, progress, run))
        if not judgement.may_be_chance or (judgement.reproduced is False and judgement in earlier):
            break
        earlier.append(judgement)
    notes = (
        *result.notes,
        *(f"Run {n}: {each.reason}" for n, each in enumerate(earlier[: run - 1], 1)),
    )
    return replace(
        result, judgement=judgement, runs=run, notes=notes, files={**result.files, **logs}
    )


def _once(
    staging: Staging, pool: PrivatePool, changed: Mapping[str, str], report: Report
) -> tuple[Judgement, Mapping[str, str]]:
    """A mishap voids even a run that seems to agree, if it may be why a job waits for ever."""
    try:
        try:
            judgement, logs = staging.perform(pool, changed, report)
        except Stalled as what:
            reason = f"The pool stalled, waiting for {what}."
            judgement, logs = Judgement(None, reason, may_be_chance=True), pool.logs()
        pool.demand_alive()
        if not judgement.reproduced or judgement.outlasts is not None:
            pool.demand_no_mishap()
    except Spoiled as cause:
        return Judgement(None, f"The run was spoiled: {cause}."), pool.logs()
    return timers.despite(changed, judgement), logs


def _tell(progress: Report, run: int, text: str) -> None:
    progress(f"run {run}, {text}")
