"""Adds to each eviction what the other daemons' logs and the config say about it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.causes import RANK, STALE_AD_RACE, USER_PRIORITY, Weight, Why
from protocol_model.analyses.explain.matches import REQUEST_DELAY, Matches, Record, between
from protocol_model.analyses.explain.results import Knob, Party, Run
from protocol_model.inputs.logs.lines import SKEW
from protocol_model.inputs.logs.match_logs import Kind, accounting_name
from protocol_model.protocol.vocabulary import Cause

if TYPE_CHECKING:
    from protocol_model.site.daemon import Daemon
    from protocol_model.site.description import Site

RETIREMENT = "MAXJOBRETIREMENTTIME"
KNOBS = {
    USER_PRIORITY: ("PREEMPTION_REQUIREMENTS", "NEGOTIATOR_CONSIDER_PREEMPTION", RETIREMENT),
    RANK: ("RANK", "NEGOTIATOR_CONSIDER_PREEMPTION", RETIREMENT),
    Cause.PREEMPT_EXPRESSION.value: ("PREEMPT", "WANT_SUSPEND", RETIREMENT),
    STALE_AD_RACE: (RETIREMENT, "COLLECTOR_HOST", "NEGOTIATOR_CYCLE_DELAY"),
    Cause.VACATE_COMMAND.value: (RETIREMENT, "MachineMaxVacateTime"),
    Cause.DRAIN.value: (RETIREMENT, "MachineMaxVacateTime"),
    Cause.SHUTDOWN.value: (RETIREMENT, "SHUTDOWN_GRACEFUL_TIMEOUT"),
    Cause.DAEMON_SHUTDOWN.value: ("DAEMON_SHUTDOWN", "DAEMON_SHUTDOWN_FAST", RETIREMENT),
    Cause.LEASE_EXPIRED.value: ("JOB_DEFAULT_LEASE_DURATION", "MAX_CLAIM_ALIVES_MISSED"),
    causes.HIBERNATION: ("HIBERNATE",),
}
"""The first is the one that governs the cause."""
_NEGOTIATORS = ("PREEMPTION_REQUIREMENTS", "COLLECTOR_HOST", "NEGOTIATOR_")

UNSETTLED = (
    "This is the cause that the startd logged; the stale-ad race looks the same there. "
    "The NegotiatorLog or MatchLog of that time, or the negotiator's --config, would settle it."
)
ALLOWED = (
    "This is the cause that the startd logged, and the config allows it; the stale-ad race looks "
    "the same there. The NegotiatorLog or MatchLog of that time would settle it."
)
WHICH_HOST = "The StartLog does not say which machine it is from: name it with --host."
RACE_OR_NOT = (
    "The stale-ad race gets this code too. The StartLog and the NegotiatorLog of that time would "
    "settle it."
)


class Rules(NamedTuple):
    """What a config says of preemption."""

    forbidden: dict[str, str] | None = None
    """As `forbidden_by` gives it."""
    doubts: tuple[str, ...] = (UNSETTLED,)
    """The notes on a preemption that no match explains."""
    ranks_all_alike: bool = False
    takes_dynamic_slots: bool = True
    """Whether ALLOW_PSLOT_PREEMPTION may be on."""


def rules_of(site: "Site | None") -> Rules:
    if not site:
        return Rules()
    if gaps := gaps_of(site):
        return Rules(doubts=(UNSETTLED, *gaps))
    ranks = (slot.startd.text(slot.knob("RANK")) or "0" for slot in site.slots)
    return Rules(
        forbidden := forbidden_by(site),
        (UNSETTLED if forbidden is None else ALLOWED,),
        ranks_all_alike=all(re.fullmatch(r"[\d.]+", rank) for rank in ranks),
        takes_dynamic_slots=any(
            each.may_be_on("ALLOW_PSLOT_PREEMPTION", False) for each in site.negotiators
        ),
    )


def knobs_of(cause: str, site: "Site | None") -> tuple[Knob, ...]:
    return tuple(Knob(name, _value(site, name) if site else None) for name in KNOBS.get(cause, ()))


def _value(site: "Site", knob: str) -> str | None:
    """None unless it is the same wherever it is read."""
    if knob.startswith(_NEGOTIATORS):
        readers = [(negotiator, knob) for negotiator in site.negotiators]
        if not all(_speaks_for(*reader) for reader in readers):
            return None
    else:
        readers = [(slot.startd, slot.knob(knob)) for slot in site.slots]
    values = {None if daemon.depends_on(name) else daemon.text(name) for daemon, name in readers}
    return values.pop() if len(values) == 1 else None


def _speaks_for(negotiator: "Daemon", knob: str) -> bool:
    """A negotiator that runs elsewhere may have a config of its own."""
    return negotiator.is_listed or negotiator.is_set(knob)


def gaps_of(site: "Site") -> tuple[str, ...]:
    """What keeps the config from settling a cause."""
    from protocol_model.site.account import Question, gaps  # Loaded only with a config.

    return tuple(map(str, gaps(site, Question.CAUSE)))


def forbidden_by(site: "Site") -> dict[str, str] | None:
    """The preemptions that no negotiator approves, each with the knob that says so. None if the
    config does not settle what they allow."""
    first, *others = map(_forbidden_by_one, site.negotiators)
    if first is None or None in others:
        return None
    return {cause: knob for cause, knob in first.items() if all(cause in (o or ()) for o in others)}


def _forbidden_by_one(negotiator: "Daemon") -> dict[str, str] | None:
    from protocol_model.inputs.classad.decide import truth
    from protocol_model.site.derived import may_preempt

    knob = "NEGOTIATOR_CONSIDER_PREEMPTION"
    if not negotiator.may_be_on(knob, True):
        return {RANK: knob, USER_PRIORITY: knob}
    knob, test = "PREEMPTION_REQUIREMENTS", may_preempt(negotiator)
    if test.doubt or not _speaks_for(negotiator, knob):
        return None
    return {USER_PRIORITY: knob} if truth(test.text, {}, {}) is False else {}


def attribute(run: Run, why: Why, matches: Matches, rules: Rules) -> None:
    """For a run that another's claim took the slot from."""
    forbidden, startd = rules.forbidden or {}, run.startd or ""
    if why is causes.MADE_ROOM or why is causes.PRIORITY_OR_RANK:
        if USER_PRIORITY in forbidden or rules.ranks_all_alike:
            run.why = Why(USER_PRIORITY if rules.ranks_all_alike else RANK, Weight.STARTD)
        return
    if not run.startd and rules.takes_dynamic_slots:  # Then the code may be wrong, and no race.
        forbidden = {}
    slot = run.slot or ""
    match = _match_behind(run, matches.of(Kind.MATCH, startd, slot)) if matches.records else None
    knob = forbidden.get(why.cause)
    if match:
        _apply(match, run, knob)
    elif knob:
        _blame_race(run, f"{knob} is false, so the negotiator cannot have meant to preempt.")
    elif not run.startd:
        run.notes += (RACE_OR_NOT,) if why.cause == USER_PRIORITY else ()
    else:
        run.notes += rules.doubts
        if matches.records and matches.is_ambiguous(startd):
            run.notes += (WHICH_HOST,)


def _apply(match: Record, run: Run, forbidding_knob: str | None) -> None:
    run.lines = match.line, *run.lines
    if run.gainer or run.outcome.startswith("was"):
        run.gainer = Party((run.gainer and run.gainer.job) or match.job, match.submitter)
    if match.victim == "none":
        _blame_race(run, "The negotiator took the slot to be free: it logged `preempting none`.")
        return
    run.user = accounting_name(match.victim)
    if forbidding_knob:
        run.notes += (
            f"The negotiator meant to preempt, though {forbidding_knob} is false in the config "
            "given. Either that is not the config that it ran with, or it approved a rank "
            "preemption of an earlier job on this claim.",
        )


def _blame_race(run: Run, evidence: str) -> None:
    run.logged_cause, run.why = run.cause, Why(STALE_AD_RACE, Weight.STARTD)
    run.notes += (evidence,)


def _match_behind(run: Run, matches: Sequence[Record]) -> Record | None:
    """The match whose request preempted the job, and never the one that gave the job its claim."""
    asked, claimed = run.requested_at, run.claimed_at
    if asked is None or not (near := between(matches, asked - REQUEST_DELAY, asked + SKEW)):
        return None
    match = min(reversed(near), key=lambda each: _distance(each.seconds, asked))
    if claimed is None:
        return match if match.victim != "none" or asked - match.seconds <= SKEW else None
    if match.seconds > claimed and match.seconds - claimed >= abs(asked - match.seconds):
        return match
    earlier = between(matches, claimed - REQUEST_DELAY, match.seconds)
    follows_another = bool(earlier) and earlier[0] is not match
    return match if follows_another and match.seconds >= claimed - 2 else None


def _distance(matched: float, asked: float) -> float:
    """A match comes before its request, unless the clocks differ."""
    return asked - matched if matched <= asked else 3 * (matched - asked)
