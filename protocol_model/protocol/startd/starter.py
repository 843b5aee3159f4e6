"""Starting a job on a claim, and the ways in which its starter exits."""

from protocol_model.history import changes
from protocol_model.protocol import events, machine, match_record, policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import claims, handlers, retirement, state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import (
    STARTD,
    Activity,
    Cause,
    Job,
    JobStatus,
    Slot,
    Stage,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    choose,
    each,
    exists,
    holds,
    log,
    only_finitely_often,
    require,
    rule,
    tell,
)

JOB_IS_DONE = "the shadow reports that the job is done"
STARTER_LINGERS = "the starter reports the end of the job before it exits"
FORCIBLY = "the shadow wants the job killed"
SHADOW_HEARS = "the shadow hears that the claim is closing"


@rule
def activate_claim(s: Expr, j: Expr) -> bool:
    """The startd answers ACTIVATE_CLAIM. (command.cpp: command_activate_claim)"""
    events.activation_arrives(s, j)
    return bool(handlers.dispatch(s, "ACTIVATE_CLAIM", activation_cases(), j))


@rule
def activation_cases() -> handlers.Cases:
    """What ACTIVATE_CLAIM does in each state."""
    others = (state for state in State if state is not State.CLAIMED)
    return {State.CLAIMED: spawn_starter, **handlers.alike(handlers.ignore, *others)}


@rule
def spawn_starter(s: Expr, j: Expr) -> bool:
    """An idle claim starts the job, if the Requirements allow it. (command.cpp: activate_claim)

    The shadow tries again while the last starter is still there.
    """
    job = policy.autocluster[j]
    require(slot.activity[s] == Activity.IDLE)
    if not (machine.takes_jobs(s) and slot.fits(s, job, slot.cpus[s]) and policy.START(s, job)):
        log("Machine Requirements check failed!")
        tell(f"{s} refuses to start it.")
        return False
    events.job_starts(s, j)
    slot.client[s] = job
    slot.true_rank[s] = policy.rank_of(s, job)
    update_current_rank(s)
    slot.has_starter[s] = slot.was_activated[s] = True
    slot.accepted_while_draining[s] = machine.is_draining(s)
    retirement.start_clock(s)
    match_record.stage[j] = Stage.RUNNING
    starter = ", Starter <pid>" if policy.release_has(changes.LOGS_STARTER_PID) else ""
    state_change(f"claim-activation protocol successful{starter}")
    state_machine.change(s, State.CLAIMED, Activity.BUSY)
    return True


@rule
def update_current_rank(s: Expr) -> None:
    """Each activation recomputes the claim's rank."""
    slot.current_rank[s] = slot.true_rank[s]


@rule
def starter_exited(s: Expr) -> None:
    """The job is gone, and a claim that was ending ends. (Resource.cpp: starterExited)"""
    state_change("starter exited")
    if policy.release_has(changes.DRAIN_START):
        was_waited_for = holds(
            lambda: machine.is_draining(s) and not slot.accepted_while_draining[s]
        )
        machine.drain_check_is_due[machine.of(s)] = was_waited_for
    was_ending = slot.ends_after_cleaning[s]
    claims.forget_job(s)
    for j in each(Job, lambda j: match_record.runs_on(j, s) and match_record.is_connected(j)):
        match_record.stage[j] = Stage.FINISHED
    handlers.dispatch(s, "a starter's exit", exit_cases(), was_ending)


@rule
def exit_cases() -> handlers.Cases:
    """What a starter's exit does in each state. (ResState.cpp: starterExited)"""
    return {
        State.PREEMPTING: lambda s, _: state_machine.leave_preempting(s),
        State.CLAIMED: _go_on_without_job,
    }


def _go_on_without_job(s: Expr, was_ending: Expr) -> None:
    if slot.activity[s] == Activity.RETIRING or (
        slot.activity[s] == Activity.CLEANING and (was_ending or slot.pending[s])
    ):
        state_machine.change(s, State.PREEMPTING, Activity.VACATING)
    else:
        state_machine.change(s, State.CLAIMED, Activity.IDLE)


@action(Slot, Job, by=STARTD)
def job_completes(s: Expr, j: Expr) -> None:
    """The startd learns that its job has ended by itself. (claim.cpp: receiveJobClassAdUpdate)

    Nothing says that a job ever must.
    """
    require(match_record.runs_on(j, s), match_record.is_queued(j), match_record.is_connected(j))
    require(slot.is_in(s, State.CLAIMED, *slot.RUNNING), slot.has_starter[s])
    events.job_completes(j)
    if policy.pool().endless_jobs:
        tell(f"Job {j} completes on {s}, and another like it takes its place in the queue.")
    else:
        tell(f"Job {j} completes on {s}.")
        match_record.job_status[j] = JobStatus.COMPLETED
    if policy.release_has(changes.CLEANING) and choose(STARTER_LINGERS, s):
        state_machine.change(s, State.CLAIMED, Activity.CLEANING)
    else:
        starter_exited(s)


@action(Slot, by=STARTD, fair=Fairness.WEAK)
def stopped_job_exits(s: Expr) -> None:
    """The startd reaps the starter of a job that is over. (Resource.cpp: starterExited)

    An evicted job exits, or is killed when its vacate time is up.
    """
    require(slot.has_starter[s])
    if slot.state[s] == State.PREEMPTING:
        tell(f"The evicted job leaves {s}.")
    elif slot.activity[s] == Activity.CLEANING:
        tell(f"The starter on {s} has cleaned up, and exits.")
    else:
        require(exists(Job, lambda j: match_record.runs_on(j, s) and not match_record.is_queued(j)))
        tell(f"The removed job leaves {s}.")
    starter_exited(s)


@action(Slot, by=STARTD)
def starter_stops_answering(s: Expr) -> None:
    """The startd loses its way to signal a starter. (Starter.cpp: reallykill)"""
    require(policy.has(Feature.SIGNAL_FAILURE), slot.is_in(s, State.CLAIMED, *slot.RUNNING))
    require(not slot.ignores_signals[s])
    only_finitely_often()
    tell(f"The starter on {s} stops taking signals.")
    slot.ignores_signals[s] = True


def _is_closing(s: Expr) -> Truth:
    return (
        slot.pending[s]
        or slot.activity[s] == Activity.RETIRING
        or machine.is_draining(s)
        or (slot.was_activated[s] and policy.WORKLIFE_OVER(s))
    )


@action(Slot, Job, by=STARTD)
def claim_is_deactivated(s: Expr, j: Expr) -> None:
    """The startd hears that a shadow has done with its job. (command.cpp: deactivate_claim)

    A claim that is closing ends too.
    """
    require(policy.has(Feature.DEACTIVATE_CLAIM), slot.state[s] == State.CLAIMED)
    require(match_record.holds_claim(j, s), match_record.is_connected(j))
    require(match_record.stage[j] == Stage.FINISHED or not match_record.is_queued(j))
    only_finitely_often()
    tell(f"DEACTIVATE_CLAIM for job {j} reaches {s}.")
    done = policy.release_has(changes.DEACTIVATE_JOB_DONE) and choose(JOB_IS_DONE, s)
    manner = "_job_done" if done else "_forcibly" if choose(FORCIBLY, s) else ""
    log(f"Called deactivate_claim{manner}()")
    if not (done and slot.has_starter[s]) and _is_closing(s) and choose(SHADOW_HEARS, s):
        state_machine.preempt(s, Cause.RELEASE)
