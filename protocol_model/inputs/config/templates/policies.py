"""The templates that set a startd's policy."""

from functools import partial

from protocol_model.history import changes
from protocol_model.inputs.config.templates.registry import (
    Settings,
    Use,
    adds,
    declare,
    sets,
    template,
)

_WITH_ARGUMENTS = (8, 5, 8)
_HOURS = (24, 2, 0), (24, 0, 2), (23, 10, 19)
_OWNER_IS_AWAY = (
    '(KeyboardIdle > $(StartIdleTime)) && ( $(CPUIdle) || (State != "Unclaimed" && '
    'State != "Owner"))'
)
_MAY_CONTINUE = "$(CPUIdle) && ($(ActivityTimer) > 10) && (KeyboardIdle > $(ContinueIdleTime))"
_SUSPENDED_TOO_LONG = (
    '((Activity == "Suspended") && ($(ActivityTimer) > $(MaxSuspendTime))) || '
    "(SUSPEND && (WANT_SUSPEND == False))"
)
_TOO_LONG = "runtime exceeded maximum ($(MAX_JOB_RUNTIME) seconds)"
_WORTH_SUSPENDING = "$(SmallJob) || $(KeyboardNotBusy) || $(IsVanilla)"
_NEVER_SUSPENDS = sets(WANT_SUSPEND=False, WANT_VACATE=True, SUSPEND=False, CONTINUE=True)


@template("POLICY:Always_Run_Jobs", (8, 1, 6), modelled_from=(8, 3, 7))
def _always_run_jobs(use: Use) -> Settings:
    yield from _NEVER_SUSPENDS
    yield from sets(START=True, PREEMPT=False, KILL=False, CLAIM_WORKLIFE=1200)
    yield from sets(PREEMPTION_REQUIREMENTS=False, NEGOTIATOR_CONSIDER_PREEMPTION=False)
    for_ever = use.release.has(changes.ALWAYS_RUN_JOBS_RETIRES)
    yield from sets(MaxJobRetirementTime=2**31 - 1 if for_ever else 0)


@template("POLICY:Limit_Job_Runtimes", (8, 1, 6), modelled_from=_WITH_ARGUMENTS)
def _limit_job_runtimes(use: Use) -> Settings:
    return sets(
        MAX_JOB_RUNTIME=use.argument(1, "24*3600"),
        MaxJobRetirementTime="$(MAX_JOB_RUNTIME)+120",
        PREEMPT='(Activity == "Busy") && ((time() - EnteredCurrentActivity) > $(MAX_JOB_RUNTIME))',
    )


def _joined(use: Use, knob: str, test: str, operator: str) -> tuple[str, str]:
    return knob, f"{test} {operator} $({knob})" if use.holds(f"defined {knob}") else test


@template("POLICY:Preempt_If", _WITH_ARGUMENTS, needs=1)
def _preempt_if(use: Use) -> Settings:
    test = f"$({use.argument(1)})"
    left = -1 if use.release.has(changes.PREEMPT_IF_ENDS_RETIREMENT) else 0
    yield _joined(use, "PREEMPT", test, "||")
    yield "MAXJOBRETIREMENTTIME", f"ifthenelse({test},{left},$(MAXJOBRETIREMENTTIME:0))"
    yield _joined(use, "WANT_SUSPEND", f"{test} =!= true", "&&")


@template("POLICY:Want_Hold_If", _WITH_ARGUMENTS, needs=3)
def _want_hold_if(use: Use) -> Settings:
    test = f"$({use.argument(1)})"
    spares = use.release.has(changes.LIMITS_SPARE_SOME_UNIVERSES)
    yield from _preempt_if(use)
    yield _joined(use, "WANT_HOLD", f"(JobUniverse != 1 && {test})" if spares else test, "||")
    for knob, value in ("SUBCODE", f"{use.argument(2)} "), ("REASON", f'"{use.rest(3)}"'):
        yield f"WANT_HOLD_{knob}", f"ifThenElse({test}, {value}, $(WANT_HOLD_{knob}:UNDEFINED))"


@template("POLICY:Startd_Publish_CpusUsage", _WITH_ARGUMENTS)
def _publish_cpus_usage(use: Use) -> Settings:
    share = "CondorLoadAvg/TotalLoadAvg*MIN({TotalLoadAvg, $(DETECTED_CORES)})"
    yield "CpusUsage", f'ifthenelse(TotalLoadAvg > 0.0 && Activity!="Idle", {share}, 0)'
    yield from adds("STARTD_ATTRS", "CpusUsage")


def _limit(resource: str, code: int, reason: str, action: str, use: Use) -> Settings:
    """One of the eight like HOLD_IF_MEMORY_EXCEEDED."""
    what = "RUNTIME_EXCEEDS" if resource == "Runtime" else f"{resource.upper()}_EXCEEDED"
    knob = f"{action}_{what}" if resource == "Runtime" else what
    if resource == "Runtime":
        yield "MAX_JOB_RUNTIME", use.argument(1, "24*3600")
        age = "(time() - JobCurrentStartDate)"
        yield knob, f'(JobState == "Running") && ({age} > $(MAX_JOB_RUNTIME))'
    elif resource == "Cpu":
        yield from _publish_cpus_usage(use)
        yield knob, "(CpusUsage > Cpus + 0.8)"
    else:
        no_vm = "JobUniverse != 13 && " * use.release.has(changes.LIMITS_SPARE_SOME_UNIVERSES)
        yield knob, f"({no_vm}{resource}Usage =!= UNDEFINED && {resource}Usage > {resource})"
    if action == "PREEMPT":
        yield from use.of("POLICY:Preempt_If", knob)
    else:
        yield f"HOLD_REASON_{what}", reason
        arguments = f"{knob}, $(HOLD_SUBCODE_{what}:{code}), $(HOLD_REASON_{what})"
        yield from use.of("POLICY:Want_Hold_If", arguments)


for _name, _since, _resource, _code, _reason in [
    ("CPUS_EXCEEDED", (8, 4, 1), "Cpu", 101, "CPU usage exceeded request_cpus"),
    ("MEMORY_EXCEEDED", (8, 4, 1), "Memory", 102, "memory usage exceeded request_memory"),
    ("RUNTIME_EXCEEDS", (8, 7, 10), "Runtime", 103, _TOO_LONG),
    ("DISK_EXCEEDED", (9, 11, 0), "Disk", 104, "disk usage exceeded allocated disk"),
]:
    for _action in ("PREEMPT", "HOLD"):
        _body = partial(_limit, _resource, _code, _reason, _action)
        declare(f"POLICY:{_action}_IF_{_name}", _body, _since, modelled_from=_WITH_ARGUMENTS)


def _load(*knobs: str) -> Settings:
    yield "NonCondorLoadAvg", "(LoadAvg - CondorLoadAvg)"
    tests = {"CpuBusy": ">= $(HighLoad)", "CpuIdle": "<= $(BackgroundLoad)"}
    yield from ((knob, f"($(NonCondorLoadAvg) {tests[knob]})") for knob in knobs)


@template("FEATURE:Policy_Expr_Fragments", (10, 4, 0))
def _fragments(use: Use) -> Settings:
    yield from _load("CpuBusy", "CpuIdle")
    yield from sets(
        PolicyExprFragments=1,
        KeyboardBusy="(KeyboardIdle < $(MINUTE))",
        KeyboardNotBusy="($(KeyboardBusy) == False)",
        ConsoleBusy="(ConsoleIdle  < $(MINUTE))",
        MachineBusy="($(CPUBusy) || $(KeyboardBusy))",
        JustCPU="($(CPUBusy) && ($(KeyboardBusy) == False))",
        ActivationTimer="ifThenElse(JobStart =!= UNDEFINED, (time() - JobStart), 0)",
        LastCkpt="(time() - LastPeriodicCheckpoint)",
    )


def _watches_load(use: Use) -> Settings:
    """Before the latch, the fragments were defaults and the startd itself kept the time."""
    if use.release.has(changes.CPU_BUSY_IS_LATCHED):
        if not use.holds("defined PolicyExprFragments"):
            yield from _fragments(use)
        yield from adds("STARTD_LATCH_EXPRS", "CpuBusy")
        yield "CpuBusyTimer", "IfThenElse(CpuBusyValue is 1, time() - CpuBusyTime, 0)"


def _busy_time(use: Use) -> str:
    return "$(CpuBusyTimer)" if use.release.has(changes.CPU_BUSY_IS_LATCHED) else "CpuBusyTime"


def _has_an_owner(use: Use, connected: object) -> Settings:
    every_slot = use.release.has(changes.DESKTOP_CONNECTS_EVERY_SLOT)
    yield "SLOTS_CONNECTED_TO_KEYBOARD", str(connected) if every_slot else "$(NUM_CPUS)"
    if use.release.has(changes.DESKTOP_SETS_IS_OWNER):
        yield "IS_OWNER", "(START =?= False)"


def _is_a_desktop(use: Use) -> Settings:
    yield from sets(KILL=False, MaxJobRetirementTime=0, CLAIM_WORKLIFE="")
    yield from _has_an_owner(use, 1_000_000)
    if use.release.has(changes.DESKTOP_CONNECTS_CONSOLE):
        every_slot = use.release.has(changes.DESKTOP_CONNECTS_EVERY_SLOT)
        yield "SLOTS_CONNECTED_TO_CONSOLE", "1000000" if every_slot else "$(NUM_CPUS)"


@template("POLICY:Desktop", (8, 1, 3), modelled_from=(8, 3, 8))
def _desktop(use: Use) -> Settings:
    yield from _watches_load(use)
    yield from _is_a_desktop(use)
    yield from sets(
        START=f"({_OWNER_IS_AWAY} )",
        SUSPEND=f"($(KeyboardBusy) || ( ({_busy_time(use)} > 120) && $(ActivationTimer) > 90))",
        CONTINUE=f"({_MAY_CONTINUE})",
        PREEMPT=f"({_SUSPENDED_TOO_LONG})",
        WANT_SUSPEND=f"({_WORTH_SUSPENDING} ) && ( $(SUSPEND))",
        WANT_VACATE="$(ActivationTimer) > 600 || $(IsVanilla)",
    )


@template("FEATURE:Policy_Hours_To_Start", *_HOURS)
def _hours_to_start(use: Use) -> Settings:
    yield from sets(
        WorkdayBeginHour=use.argument(1, "8"),
        WorkdayEndHour=use.argument(2, "12+5"),
        WorkdayBeginMinuteStartJobs="($(WorkdayBeginHour))*60 - 29.5",
        WorkdayBeginMinuteStopJobs="($(WorkdayBeginHour))*60 - 9.5",
        WorkdayEndMinute="($(WorkdayEndHour))*60 + 0.5",
    )
    runs = "ClockMin < $INT(WorkdayBeginMinuteStartJobs) || ClockMin > $INT(WorkdayEndMinute)"
    rests = "ClockMin > $INT(WorkdayBeginMinuteStopJobs) && ClockMin < $INT(WorkdayEndMinute)"
    if use.argument(3):
        yield from sets(WorkweekFirstDay=use.argument(3), WorkweekLastDay=use.argument(4, "5"))
        first, last = "$INT(WorkweekFirstDay)", "$INT(WorkWeekLastDay)"
        yield "IsWeekend", f"ClockDay < {first} || ClockDay > {last}"
        yield "IsWorkday", f"ClockDay >= {first} && ClockDay <= {last}"
        runs, rests = f"$(IsWeekend) || {runs}", f"$(IsWorkday) && {rests}"
    yield from sets(RunJobsHours=f"({runs})", NoJobsHours=f"({rests})")


def _is_a_modern_desktop(use: Use) -> Settings:
    yield from adds("STARTD_LATCH_EXPRS", "CpuBusy")
    yield "CpuBusyTimer", "(CpuBusyValue * (time() - CpuBusyTime))"
    yield from _NEVER_SUSPENDS
    yield from _is_a_desktop(use)


@template("POLICY:Desktop_Hours", *_HOURS)
def _desktop_hours(use: Use) -> Settings:
    yield from _hours_to_start(use)
    yield from _load("CpuBusy")
    yield from _is_a_modern_desktop(use)
    yield from sets(START="$(RunJobsHours)", PREEMPT="$(NoJobsHours)")


@template("POLICY:Desktop_Idle", *_HOURS)
def _desktop_idle(use: Use) -> Settings:
    if use.argument(1):
        yield from _hours_to_start(use)
    yield from _load("CpuBusy", "CpuIdle")
    yield from _is_a_modern_desktop(use)
    yield from sets(PreemptKeyboardIdleTime=60, PreemptCpuBusyTime=120)
    away = "(KeyboardIdle > $(StartIdleTime)) && $(CPUIdle)"
    back = (
        "(KeyboardIdle < $(PreemptKeyboardIdleTime)) || ($(CpuBusyTimer) > $(PreemptCpuBusyTime))"
    )
    yield "START", f"({away}) || ($(RunJobsHours))" if use.holds("defined RunJobsHours") else away
    yield "PREEMPT", f"({back}) && ($(NoJobsHours))" if use.holds("defined NoJobsHours") else back


@template("FEATURE:TestingMode_Policy_Values", (8, 5, 7))
def _testing_mode_values(use: Use) -> Settings:
    policy = sets(START=True, PREEMPT=False, KILL=False, PERIODIC_CHECKPOINT=False)
    matches = sets(PREEMPTION_REQUIREMENTS=False, PREEMPTION_RANK=0, CLAIM_WORKLIFE=1200)
    return [(f"TESTINGMODE_{name}", raw) for name, raw in [*_NEVER_SUSPENDS, *policy, *matches]]


def _uwcs(use: Use) -> Settings:
    busy = f"( ({_busy_time(use)} > 2 * $(MINUTE)) && $(ActivationTimer) > 90 )"
    is_free = "(RemoteOwner =?= UNDEFINED)"
    speed = "ifthenElse(isUndefined(KFlops), 1000, Kflops)"
    return sets(
        START=f"( {_OWNER_IS_AWAY} )",
        SUSPEND=f"( $(KeyboardBusy) || {busy} )",
        CONTINUE=f"( {_MAY_CONTINUE} )",
        PREEMPT=f"( {_SUSPENDED_TOO_LONG} )",
        KILL="false",
        WANT_SUSPEND=f"( {_WORTH_SUSPENDING} ) && ( $(SUSPEND) )",
        WANT_VACATE="( $(ActivationTimer) > 10 * $(MINUTE) || $(IsVanilla) )",
        MaxJobRetirementTime=0,
        PERIODIC_CHECKPOINT="$(LastCkpt) > (3 * $(HOUR) + $RANDOM_INTEGER(-30,30,1) * $(MINUTE) )",
        NEGOTIATOR_PRE_JOB_RANK="(10000000 * My.Rank) + "
        f"(1000000 * {is_free}) - (100000 * Cpus) - Memory",
        NEGOTIATOR_POST_JOB_RANK=f"{is_free} * ({speed} - SlotID - 1.0e10*(Offline=?=True))",
        PREEMPTION_REQUIREMENTS="((SubmitterGroup =?= RemoteGroup) && "
        "($(StateTimer) > (1 * $(HOUR))) && (RemoteUserPrio > TARGET.SubmitterUserPrio * 1.2)) || "
        "(MY.NiceUser == True)",
        PREEMPTION_RANK="(RemoteUserPrio * 1000000) - "
        "ifThenElse(isUndefined(TotalJobRuntime), 0, TotalJobRuntime)",
    )


@template("FEATURE:UWCS_Desktop_Policy_Values", (8, 5, 7))
def _uwcs_values(use: Use) -> Settings:
    yield from _watches_load(use)
    yield from ((f"UWCS_{name}", raw) for name, raw in _uwcs(use))


@template("POLICY:UWCS_Desktop", (8, 1, 3), modelled_from=(8, 5, 7))
def _uwcs_desktop(use: Use) -> Settings:
    yield from _uwcs_values(use)
    yield from ((name, f"$(UWCS_{name})") for name in [*dict(_uwcs(use)), "CLAIM_WORKLIFE"])
    yield from _has_an_owner(use, "1024*1024")
