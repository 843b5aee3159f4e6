"""`audit`: can a job's run be ended under a config, by what, and how soon?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.comparison import differences
from protocol_model.analyses.audit.findings import findings
from protocol_model.analyses.audit.gaps import gaps_of
from protocol_model.analyses.audit.premises import Premises, assumption, history_read, measures_read
from protocol_model.analyses.audit.results import AuditResult, Cause, Causes
from protocol_model.analyses.audit.scope import scope
from protocol_model.analyses.audit.spared import sparing_first_runs, sparing_well_behaved
from protocol_model.analyses.audit.subject import Subject
from protocol_model.analyses.audit.suggestions import suggestions
from protocol_model.analyses.pools import MAX_BOUNDS, PoolOptions, load_variants
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import blaming
from protocol_model.inputs.scenario import Scenario
from protocol_model.site.description import Site
from protocol_model.site.reader import read_site, under_other_config
from protocol_model.site.slots import POLICIES
from protocol_model.site.snapshot import Snapshot, read_snapshot
from protocol_model.site.snapshot.machines import site_of_slots
from protocol_model.spec import Variant

_OF_STARTD = (*POLICIES, "IS_OWNER", "DAEMON_SHUTDOWN", "DAEMON_SHUTDOWN_FAST")
_OF_NEGOTIATOR = (
    "PREEMPTION_REQUIREMENTS",
    "NEGOTIATOR_CONSIDER_PREEMPTION",
    "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION",
    "GROUP_NAMES",
)


def audit(
    pool: PoolOptions,
    submit: Path | None = None,
    against: Sequence[Path] = (),
    variants: Sequence[Variant] = (),
    *,
    well_behaved: bool = False,
    assume: Sequence[str] = (),
    suggest_for: int | None = None,
    snapshots: Sequence[Path] = (),
) -> AuditResult:
    """Audit the site that `pool` names. The bounds on slots, jobs and schedds play no part.

    `against` takes the place of the configs and settings in a second audit, to compare with.
    `variants` change the model's rules, as `pool.bugs` do. `suggest_for` is a run time in seconds
    for which changes are to be suggested. With `snapshots`, the slots are those of their ads.
    """
    if snapshots and (against or pool.scenario):
        raise BadInput("--snapshot gives the slots, and takes neither --against nor --scenario")
    if not (pool.has_files or pool.settings or pool.scenario or snapshots):
        raise BadInput("name a config: check-protocol audit /etc/condor/condor_config")
    if pool.collectors is not None and not 1 <= pool.collectors <= MAX_BOUNDS["collectors"]:
        raise BadInput(f"--collectors must be from 1 to {MAX_BOUNDS['collectors']}")
    bugs, files = load_variants(pool.bugs)
    premises = Premises(well_behaved, tuple(map(assumption, assume)))
    snapshot = read_snapshot(snapshots) if snapshots else None
    request = _Request(submit, (*bugs, *variants), premises, snapshot)
    with blaming(list(files)):
        audits = request.audits(pool)
        result = audits.result()
        if against:
            other = under_other_config(pool, audits.asked.site.scenario, against)
            old = request.audits(*other).asked
            gaps = tuple(dict.fromkeys((*result.gaps, *gaps_of(old))))
            result = replace(result, differences=tuple(differences(audits.asked, old)), gaps=gaps)
        if suggest_for is not None:

            def with_settings(more: Sequence[str]) -> AuditResult:
                changed = replace(pool, settings=(*pool.settings, *more))
                return request.audits(changed).figures()

            found = suggestions(audits.asked, result, suggest_for, with_settings)
            result = replace(result, suggestions=tuple(found))
        return result


@dataclass(frozen=True)
class _Request:
    submit: Path | None
    variants: tuple[Variant, ...]
    premises: Premises
    snapshot: Snapshot | None

    def audits(self, pool: PoolOptions, scenario: Scenario | None = None) -> "_Audits":
        assumed = self.premises.assumed
        site = site_of_slots(self.snapshot, pool) if self.snapshot else read_site(pool, scenario)
        subject = Subject(site, pool, self.submit, self.variants, assumed)
        plain = any_job = well_behaved = Audit(subject, Premises())
        if assumed:
            any_job = well_behaved = Audit(subject, Premises(False, assumed))
            if _none_starts(any_job) and not _none_starts(plain):
                raise BadInput("no job that can start on these slots meets what --assume says")
        if any(map(measures_read, subject.placements)):
            well_behaved = Audit(subject, Premises(True, assumed))
            if assumed and _none_starts(well_behaved) and not _none_starts(any_job):
                if self.premises.well_behaved:
                    raise BadInput("no well-behaved job meets what --assume says")
                well_behaved = any_job
        return _Audits(plain, any_job, well_behaved, self.premises.well_behaved)


@dataclass(frozen=True)
class _Audits:
    plain: Audit
    """Without the user's assumptions, for findings."""
    any_job: Audit
    well_behaved: Audit
    wants_well_behaved: bool

    @property
    def asked(self) -> Audit:
        return self.well_behaved if self.wants_well_behaved else self.any_job

    def figures(self) -> AuditResult:
        """Without witnesses, findings or scope."""
        asked, any_job = self._marked(self.asked.causes), self._marked(self.any_job.causes)
        gaps = gaps_of(self.asked)
        return AuditResult(asked, any_job, self.well_behaved.causes, {}, (), (), {}, gaps)

    def result(self) -> AuditResult:
        asked, first_runs = self.asked, self._of_first_runs()
        causes = self._marked({cause: asked.witnessed(cause) for cause in Cause})
        return replace(
            self.figures(),
            causes=sparing_first_runs(causes, first_runs) if first_runs else causes,
            for_first_run=first_runs,
            by_slot=asked.by_slot,
            findings=tuple(findings(self.plain)),
            scope=scope(asked),
            knobs=_knobs(asked.site),
        )

    def _marked(self, causes: Causes) -> Causes:
        return sparing_well_behaved(causes, self.well_behaved.causes)

    def _of_first_runs(self) -> Causes | None:
        subject, premises = self.well_behaved.subject, self.well_behaved.premises
        if not any(map(history_read, subject.placements)):
            return None
        first_runs = Audit(subject, replace(premises, first_run=True))
        return None if _none_starts(first_runs) else first_runs.causes


def _none_starts(audit: Audit) -> bool:
    return not any(each.starts for each in audit.all_timelines())


def _knobs(site: Site) -> dict[str, dict[str, str | None]]:
    """The first daemon of each kind goes by its subsystem, and the others by their names."""
    startds = [(f"STARTD on {each.name}", each.startd) for each in site.machines]
    negotiators = [(each.name, each) for each in site.negotiators]
    return {
        name if number else daemon.subsystem: {knob: daemon.text(knob) for knob in knobs}
        for daemons, knobs in ((startds, _OF_STARTD), (negotiators, _OF_NEGOTIATOR))
        for number, (name, daemon) in enumerate(daemons)
    }
