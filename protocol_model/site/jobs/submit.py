"""The ad that condor_submit makes of one job. (submit_utils.cpp: make_job_ad)"""

import re
from collections.abc import Mapping

from protocol_model.history import changes
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.submit.functions import UNKNOWN, integer
from protocol_model.site.attributes import OF_A_JOB
from protocol_model.site.daemon import Daemon
from protocol_model.site.jobs import files, requests
from protocol_model.site.jobs.commands import Command, set_command, set_simple_commands
from protocol_model.site.jobs.description import Description, converted, expression, origin_of
from protocol_model.site.jobs.draft import NOT_IN_THE_FILES, Draft, is_expression
from protocol_model.site.jobs.requirements import DEFERRING, set_requirements
from protocol_model.site.jobs.universes import Universe, set_universe

_AT_FIRST = {
    "0.0": """RemoteWallClockTime RemoteUserCpu RemoteSysCpu CumulativeRemoteUserCpu
        CumulativeRemoteSysCpu""",
    "0": """ExitStatus NumCkpts NumJobStarts NumJobCompletions NumRestarts NumSystemHolds
        CommittedTime CommittedSlotTime CumulativeSlotTime TotalSuspensions LastSuspensionTime
        CumulativeSuspensionTime CommittedSuspensionTime CurrentHosts JobSubmitMethod""",
    "false": "ExitBySignal",
    '"Job"': "MyType",
    '"Machine"': "TargetType",
}
_DEFAULT_POLICY = {"OnExitRemove": "true"} | dict.fromkeys(
    ("PeriodicHold", "PeriodicRelease", "PeriodicRemove", "OnExitHold"), "false"
)
_NOTIFICATIONS = ("never", "always", "complete", "error", "start")
_SUBMIT_ATTRS = ("SUBMIT_ATTRS", "SUBMIT_EXPRS", "SYSTEM_SUBMIT_ATTRS")
_FORCED = re.compile(r"(?i)\+|my\.")


def base_ad(submit: Daemon) -> Draft:
    """What every job starts from, and its commands may change. (init_base_ad)"""
    draft = Draft({name.lower(): text for text in _AT_FIRST for name in _AT_FIRST[text].split()})
    for name in submit.items(*_SUBMIT_ATTRS):
        if not _FORCED.match(name) and (
            submit.depends_on(name) or is_expression(submit.text(name) or "")
        ):
            draft.set_from_knob(name, submit, name)
    return draft


def force_site_attributes(draft: Draft, submit: Daemon) -> None:
    """+Name in SUBMIT_ATTRS wins over a command, though not over the file's own +Name."""
    for name in submit.items(*_SUBMIT_ATTRS):
        if found := _FORCED.match(name):
            draft.set_from_knob(name[found.end() :], submit, name[found.end() :])


def job_ad(
    base: Draft, description: Description, owner: str, extended: Mapping[str, Command]
) -> Draft:
    draft = base.copy()
    universe = set_universe(draft, description)
    files.set_program(draft, description)
    _set_hosts(draft, description, universe)
    _set_status(draft, description)
    _set_notification(draft, description)
    _set_rank(draft, description, universe)
    requests.set_requests(draft, description)
    _set_concurrency_limits(draft, description)
    _set_accounting_group(draft, description, owner)
    set_simple_commands(draft, description)
    _set_retries(draft, description)
    for command in extended.values():
        set_command(draft, description, command)
    files.set_transfers(draft, description)
    _set_implied(draft, description, universe)
    force_site_attributes(draft, description.submit)
    _set_own_attributes(draft, description)
    requests.require_gpu_properties(draft, description)
    set_requirements(draft, description, universe)
    return draft


def _set_hosts(draft: Draft, description: Description, universe: Universe) -> None:
    if description.is_on("wantparallelscheduling") or universe is Universe.PARALLEL:
        if line := description.known("machine_count", "machinecount", "node_count", "nodecount"):
            count = converted(integer, line, "machine_count", "a whole number")
            for name in ("MinHosts", "MaxHosts"):
                draft.set(name, str(count), origin_of(line))
        draft.set("RequestCpus", "1")
        draft.leave_open("Scheduler", Kind.STRING | Kind.UNDEFINED, "the schedd sets it")
    if universe is Universe.PARALLEL:
        draft.set("WantIOProxy", "true")
        draft.set("JobRequiresSandbox", "true")


def _set_status(draft: Draft, description: Description) -> None:
    if description.is_on("hold") and (line := description.get("hold")):
        draft.set("JobStatus", "5", origin_of(line))
        draft.set("HoldReasonCode", "15")
        draft.set("NumHolds", "1")
        draft.leave_open("NumHoldsByReason", Kind.OTHER, "the schedd keeps it")
        draft.set_string("HoldReason", "submitted on hold at user's request")
    else:
        draft.set("JobStatus", "1")


def _set_notification(draft: Draft, description: Description) -> None:
    line = description.get("notification", "jobnotification")
    word = (line.text if line else description.submit.text("JOB_DEFAULT_NOTIFICATION")) or "never"
    number = str(_NOTIFICATIONS.index(word.lower())) if word.lower() in _NOTIFICATIONS else UNKNOWN
    draft.set("JobNotification", number, line and origin_of(line))


def _set_rank(draft: Draft, description: Description, universe: Universe) -> None:
    def of_site(knob: str) -> str | None:
        knob = submit.first_given(*[f"{knob}_VANILLA"] * (universe is Universe.VANILLA), knob)
        origins.append(submit.origin(knob))
        return UNKNOWN if submit.expression(knob).valid().doubt else submit.text(knob)

    submit, line = description.submit, description.get("rank", "preferences")
    origins = [line and origin_of(line)]
    rank = expression(line, "rank") if line else of_site("DEFAULT_RANK")
    added = of_site("APPEND_RANK")
    text = f"({rank}) + ({added})" if rank and added else rank or added or "0.0"
    draft.set("Rank", text, next(filter(None, origins), None))


def _set_concurrency_limits(draft: Draft, description: Description) -> None:
    if line := description.get("concurrency_limits"):
        limits = sorted(re.findall(r"[^,\s]+", line.text.lower()))
        draft.set_string("ConcurrencyLimits", ",".join(limits), origin_of(line))
    elif line := description.get("concurrency_limits_expr"):
        draft.set("ConcurrencyLimits", expression(line, "concurrency_limits_expr"), origin_of(line))


def _set_accounting_group(draft: Draft, description: Description, owner: str) -> None:
    """The submitter is GROUP.USER, or the user alone."""
    group = description.get("accounting_group", "accountinggroup")
    user = description.get("accounting_group_user", "acctgroupuser")
    for given in filter(None, (group, user)):
        if re.search(r"""[\s"'“”]""", given.text):
            raise given.fault("an accounting name has no quotes or spaces")
    nice = description.is_on("nice_user", "niceuser") and description.get("nice_user", "niceuser")
    if nice:
        draft.set("MaxJobRetirementTime", "0", origin_of(nice))
    if not description.has(changes.NICE_USER_IS_A_GROUP):
        draft.set("NiceUser", str(bool(nice)).lower(), origin_of(nice) if nice else None)
    elif nice and not group:
        name = description.submit.text("NICE_USER_ACCOUNTING_GROUP_NAME")
        group = nice._replace(text=name) if name else None
    if line := group or user:
        name, origin = user.text if user else owner, origin_of(line)
        draft.set_string("AcctGroupUser", name, origin)
        draft.set_string("AccountingGroup", f"{group.text}.{name}" if group else name, origin)
    if group:
        draft.set_string("AcctGroup", group.text, origin_of(group))


def _set_retries(draft: Draft, description: Description) -> None:
    until = description.get("retry_until")
    success = description.get("success_exit_code", "jobsuccessexitcode")
    if not (line := description.get("max_retries", "jobmaxretries") or success or until):
        return
    draft.default("JobMaxRetries", description.submit.text("DEFAULT_JOB_MAX_RETRIES") or "2")
    draft.default("OnExitHold", "false")
    clauses = [
        "NumJobCompletions > JobMaxRetries",
        f"ExitCode =?= {'JobSuccessExitCode' if success else 0}",
    ]
    if until:
        is_code = re.fullmatch(r"[+-]?\d+", expression(until, "retry_until"))
        clauses.append(f"ExitCode =?= {until.text}" if is_code else f"({until.text})")
    if own := description.get("on_exit_remove", "onexitremove"):
        clauses.append(f"({own.text})")
    draft.set("OnExitRemove", " || ".join(clauses), origin_of(line))


def _set_implied(draft: Draft, description: Description, universe: Universe) -> None:
    """(SetAutoAttributes, and the defaults of other functions)"""
    submit = description.submit
    for name, text in (("MinHosts", "1"), ("MaxHosts", "1"), ("JobPrio", "0")):
        draft.default(name, text)
    draft.default("LeaveJobInQueue", "false")
    omits_policy = description.has(changes.NO_DEFAULT_POLICY)
    if not omits_policy or submit.flag("SUBMIT_INSERT_DEFAULT_POLICY_EXPRS", False):
        for name, text in _DEFAULT_POLICY.items():
            draft.default(name, text)
        if description.has(changes.PERIODIC_VACATE):
            draft.default("PeriodicVacate", "false")
    if draft.has("JobMaterializeMaxIdle") and not draft.has("JobMaterializeLimit"):
        draft.leave_open("JobMaterializeLimit", Kind.INTEGER, "condor_submit works it out")
    if universe is not Universe.VANILLA:
        draft.default("KillSig", '"SIGTERM"')
    if draft.has("SuccessCheckpointExitCode"):
        draft.set("WantFTOnCheckpoint", "true", draft.origins.get("successcheckpointexitcode"))
    if draft.has("JobStarterLog"):
        draft.default("JobStarterDebug", "true")
    if draft.value("NiceUser"):
        draft.default("MaxJobRetirementTime", "0")
    if draft.has("OCUWanted") and description.has(changes.OWNED_CAPACITY):
        draft.set("MaxJobRetirementTime", str(2**31 - 1), draft.origins.get("ocuwanted"))
    reconnects = universe in (Universe.VANILLA, Universe.JAVA, Universe.PARALLEL, Universe.VM)
    if reconnects and not draft.has("JobLeaseDuration"):
        draft.set_from_knob("JobLeaseDuration", submit, "JOB_DEFAULT_LEASE_DURATION")
    if isinstance(lease := draft.value("JobLeaseDuration"), int | float) and 0 < lease < 20:
        draft.ad["jobleaseduration"] = "20"
    if any(map(draft.has, DEFERRING)):
        draft.default("DeferralWindow", "0")
        draft.default("DeferralPrepTime", "300")
    for name, commands in (
        ("x509UserProxy", ("use_x509userproxy",)),
        ("ScitokensFile", ("use_scitokens", "use_scitoken")),
        ("JavaVMArguments", ("java_vm_args", "java_vm_arguments", "java_vm_arguments2")),
    ):
        if line := description.unexpanded(*commands):
            draft.leave_open(name, Kind.STRING | Kind.UNDEFINED, NOT_IN_THE_FILES, origin_of(line))


def _set_own_attributes(draft: Draft, description: Description) -> None:
    """+Name and MY.Name win over everything else."""
    for command in description:
        if (key := command.removeprefix("my.")) == command:
            continue
        given = description.unexpanded(command)
        is_unread = key not in description.reads and key not in OF_A_JOB and key[:4] != "requ"
        if given and is_unread and description.varies(command):
            draft.leave_open(key, Kind.ANY, "nothing reads it", origin_of(given))
        elif line := description.get(command):
            name = description.queue.macros.spellings.get(command, key)
            draft.set(key, expression(line, f"+{name}"), origin_of(line))
        else:
            draft.set(key, "undefined")
