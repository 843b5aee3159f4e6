"""Adds to each eviction what the other daemons' logs and the config say about it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from protocol_model.analyses.explain.matches import REQUEST_DELAY, SKEW, Matches, Record, between
from protocol_model.analyses.explain.results import STALE_AD_RACE, UNKNOWN, Eviction, Knob, Party
from protocol_model.inputs.logs.match_logs import Kind, accounting_name
from protocol_model.protocol.vocabulary import Cause

if TYPE_CHECKING:
    from protocol_model.site.daemon import Daemon
    from protocol_model.site.description import Site

RANK, USER_PRIORITY = Cause.RANK.value, Cause.USER_PRIORITY.value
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
NO_CAUSE = "The lines that give the cause are missing. The log before this one would settle it."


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


def attribute(eviction: Eviction, matches: Matches, forbidden: dict[str, str] | None) -> None:
    """`forbidden` is None if no config settles it."""
    if matches.records:
        _name_submitter(eviction, matches)
    if eviction.cause == UNKNOWN:
        eviction.notes += (NO_CAUSE,)
    if eviction.cause not in (RANK, USER_PRIORITY):
        return
    match = _match_behind(eviction, matches.of(Kind.MATCH, eviction.machine, eviction.slot))
    knob = (forbidden or {}).get(eviction.cause)
    if match:
        _apply(match, eviction, knob)
    elif knob:
        _blame_race(eviction, f"{knob} is false, so the negotiator cannot have meant to preempt.")
    else:
        eviction.notes += (UNSETTLED if forbidden is None else ALLOWED,)
        eviction.notes += (WHICH_HOST,) if matches.is_ambiguous(eviction.machine) else ()


def _apply(match: Record, eviction: Eviction, forbidding_knob: str | None) -> None:
    eviction.lines.insert(0, match.line)
    if eviction.gainer or eviction.outcome.startswith("was"):
        started = eviction.gainer.job if eviction.gainer else None
        eviction.gainer = Party(started or match.job, match.submitter)
    if match.victim == "none":
        _blame_race(
            eviction, "The negotiator took the slot to be free: it logged `preempting none`."
        )
        return
    eviction.victim.user = accounting_name(match.victim)
    if forbidding_knob:
        eviction.notes += (
            f"The negotiator meant to preempt, though {forbidding_knob} is false in the config "
            "given. Either that is not the config that it ran with, or it approved a rank "
            "preemption of an earlier job on this claim.",
        )


def _blame_race(eviction: Eviction, evidence: str) -> None:
    eviction.logged_cause, eviction.cause = eviction.cause, STALE_AD_RACE
    eviction.notes += (evidence,)


def _match_behind(eviction: Eviction, matches: Sequence[Record]) -> Record | None:
    """The match whose request preempted the job, and never the one that gave the job its claim."""
    asked, claimed = eviction.requested_at, eviction.claimed_at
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


def _name_submitter(eviction: Eviction, matches: Matches) -> None:
    if eviction.claimed_at is None:
        return
    shadows = matches.of(Kind.SHADOW_STARTS, eviction.machine, eviction.slot)
    for shadow in between(shadows, eviction.claimed_at - SKEW, eviction.seconds + SKEW):
        if shadow.job == eviction.victim.job:
            domain = (eviction.victim.user or "").partition("@")[2]
            is_whole = "@" in shadow.submitter or not domain
            eviction.victim.user = shadow.submitter if is_whole else f"{shadow.submitter}@{domain}"


def confirm_vacate_job(suspect: Eviction, matches: Matches) -> bool:
    """Whether a job that its own shadow stopped went back to the queue."""
    requeues = matches.requeues.get(suspect.victim.job or "", ())
    for requeue in between(requeues, suspect.seconds - 2, suspect.seconds + SKEW)[:1]:
        suspect.lines.append(requeue.line)
        suspect.evicted, suspect.outcome = True, "was evicted"
        suspect.notes += ("The schedd stopped and requeued it, as on condor_vacate_job.",)
    return suspect.evicted
