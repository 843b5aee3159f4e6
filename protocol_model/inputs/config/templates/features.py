"""The templates for slots, hooks and what a schedd does to jobs."""

from functools import partial

from protocol_model.history import changes
from protocol_model.inputs.config.templates.registry import (
    Settings,
    Use,
    adds,
    declare,
    sets,
    template,
    touches,
)

_USER_MAPS = (8, 7, 1), (8, 6, 2)


def _slot_type(number: str, count: str, partitionable: str, resources: str) -> Settings:
    yield f"NUM_SLOTS_TYPE_{number}", count
    yield f"SLOT_TYPE_{number}_PARTITIONABLE", partitionable
    yield f"SLOT_TYPE_{number}", resources


@template("FEATURE:PartitionableSlot", (8, 5, 6), modelled_from=(8, 5, 8))
def _partitionable_slot(use: Use) -> Settings:
    return _slot_type(use.argument(1, "1"), "1", "true", use.rest(2, "100%"))


@template("FEATURE:StaticSlots", (23, 0, 0))
def _static_slots(use: Use) -> Settings:
    return _slot_type(use.argument(1, "1"), use.argument(2, "$(NUM_CPUS)"), "false", use.rest(3))


@template("FEATURE:GPUs", (8, 1, 6))
def _gpus(use: Use) -> Settings:
    command = f"$(LIBEXEC)/condor_gpu_discovery {use.argument(1)} -properties"
    yield "MACHINE_RESOURCE_INVENTORY_GPUs", f"{command} $(GPU_DISCOVERY_EXTRA)"
    yield from touches("ENVIRONMENT_FOR_AssignedGPUs ENVIRONMENT_VALUE_FOR_UnAssignedGPUs")
    if use.release.has(changes.GPUS_ARE_MONITORED):
        yield from _gpus_monitor(use)


@template("FEATURE:GPUsMonitor", (8, 7, 7))
def _gpus_monitor(use: Use) -> Settings:
    job = "GPUs, WaitForExit, 300, $(GPU_MONITOR), SUM:GPUs, PEAK:GPUsMemory"
    yield from use.of("FEATURE:Monitor", job)
    if use.release.has(changes.GPU_USAGE_IS_PUBLISHED):
        yield from touches("STARTD_CRON_GPUs_MONITOR_CONDITION")
        yield from adds("STARTD_JOB_ATTRS", "GPUsUsage GPUsMemoryUsage")


def _cron_job(cron: str, name: str, **values: str) -> Settings:
    yield from adds(f"{cron}_JOBLIST", name)
    yield from ((f"{cron}_{name}_{knob}", raw) for knob, raw in values.items() if raw)


@template("FEATURE:Monitor", (8, 7, 7), needs=5)
def _monitor(use: Use) -> Settings:
    name, mode, period, program = map(use.argument, range(1, 5))
    values = {"MODE": mode, "PERIOD": period, "EXECUTABLE": program, "METRICS": use.rest(5)}
    return _cron_job("STARTD_CRON", f"{name}_MONITOR", **values)


def _hook(kind: str, use: Use) -> Settings:
    first = 4 if kind == "Periodic" else 3
    timing = {
        "Periodic": {"MODE": "Periodic", "PERIOD": use.argument(3)},
        "OneShot": {"MODE": "OneShot", "KILL": "true", "RECONFIG_RERUN": "true"},
        "Continuous": {"MODE": "WaitForExit", "PERIOD": "0"},
    }
    program = {"EXECUTABLE": use.argument(first), "ARGS": use.argument(first + 1)}
    return _cron_job(use.argument(1), use.argument(2), **timing[kind], **program)


def _hook_of(daemon: str, kind: str, use: Use) -> Settings:
    return use.of(f"FEATURE:{kind}CronHook", f"{daemon.upper()}_CRON, {use.arguments}")


for _kind in ("Periodic", "OneShot", "Continuous"):
    _needs = 4 if _kind == "Periodic" else 3
    declare(f"FEATURE:{_kind}CronHook", partial(_hook, _kind), (8, 5, 6), needs=_needs)
    for _daemon in ("Startd", "Schedd"):
        declare(f"FEATURE:{_daemon}Cron{_kind}", partial(_hook_of, _daemon, _kind), (8, 5, 6))


def _cloud_attributes(cloud: str, use: Use) -> Settings:
    program = f"$(LIBEXEC)/common-cloud-attributes-{cloud.lower()}.py"
    yield from use.of("FEATURE:StartdCronOneShot", f"cloud, {program}, {use.arguments}")
    yield from sets(STARTD_CRON_cloud_PREFIX="Cloud")


for _cloud in ("AWS", "Google"):
    declare(f"FEATURE:CommonCloudAttributes{_cloud}", partial(_cloud_attributes, _cloud), (9, 4, 0))


@template("FEATURE:JobsHaveInstanceIDs", (9, 4, 0))
def _instance_ids(use: Use) -> Settings:
    return adds("SYSTEM_JOB_MACHINE_ATTRS", "CloudInstanceID")


@template("FEATURE:ScheddUserMapFile", *_USER_MAPS, needs=2)
def _user_map_file(use: Use) -> Settings:
    yield from adds("SCHEDD_CLASSAD_USER_MAP_NAMES", use.argument(1))
    yield f"CLASSAD_USER_MAPFILE_{use.argument(1)}", use.argument(2)


def _transform(name: str, *steps: str) -> Settings:
    yield from adds("JOB_TRANSFORM_NAMES", name)
    yield f"JOB_TRANSFORM_{name}", "\n".join(steps)


def _requirement(name: str, test: str) -> Settings:
    yield from adds("SUBMIT_REQUIREMENT_NAMES", name)
    yield f"SUBMIT_REQUIREMENT_{name}", test
    yield f"SUBMIT_REQUIREMENT_{name}_REASON", None


@template("FEATURE:SetJobAttrFromUserMap", *_USER_MAPS, needs=3)
def _attribute_from_user_map(use: Use) -> Settings:
    target, source, name, file = map(use.argument, range(1, 5))
    if file:
        yield from use.of("FEATURE:ScheddUserMapFile", f"{name}, {file}")
    mapped = f'usermap("{name}",{source},{target})'
    yield from _transform(f"Set{target}", f"[ eval_set_{target}={mapped}; ]")
    yield from _requirement(f"Require{target}", f"{target} isnt undefined")


@template("FEATURE:AssignProjectName", (25, 11, 0), needs=1)
def _project_name(use: Use) -> Settings:
    return use.of("FEATURE:SetJobAttrFromUserMap", f"ProjectName, Owner, {use.arguments}")


@template("FEATURE:AssignAccountingGroup", *_USER_MAPS, needs=1)
def _accounting_group(use: Use) -> Settings:
    name = "AssignAccountingGroup"
    yield from use.of("FEATURE:ScheddUserMapFile", f"{name}, {use.argument(1)}")
    yield from _transform(
        name,
        "COPY Owner = AcctGroupUser",
        "COPY AcctGroup = RequestedAcctGroup",
        f'EVALSET AcctGroup = usermap("{name}",AcctGroupUser,AcctGroup)',
        'EVALSET AccountingGroup = join(".",AcctGroup,AcctGroupUser)',
    )
    yield from adds("IMMUTABLE_JOB_ATTRS", "AcctGroup AcctGroupUser AccountingGroup")
    if use.release.has(changes.REQUESTED_GROUP_IS_CHECKED) and use.holds(use.argument(2, "true")):
        granted = "RequestedAcctGroup is undefined || RequestedAcctGroup == AcctGroup"
        yield from _requirement("CheckRequestedGroup", granted)
    yield from _requirement(name, "AcctGroup isnt undefined && AccountingGroup isnt undefined")


@template("POLICY:OnlyRegisteredCheckpointDestinations", (23, 1, 0))
def _only_registered_destinations(use: Use) -> Settings:
    name, valid = "checkpoint_destination_map", "CheckpointDestinationValid"
    yield from use.of("FEATURE:ScheddUserMapFile", f"{name}, $(CHECKPOINT_DESTINATION_MAPFILE)")
    yield from adds("TOOL_CLASSAD_USER_MAP_NAMES", name)
    yield f"CLASSAD_USER_MAP_PREFIX_{name}", "TRUE"
    is_unknown = f'undefined =?= userMap("{name}", CheckpointDestination)'
    step = f"EVALSET {valid} = ifthenelse({is_unknown}, undefined, True)"
    yield from _transform("ValidateCheckpointDestination", step)
    yield from adds("IMMUTABLE_JOB_ATTRS", valid)
    test = f"CheckpointDestination =?= undefined || {valid} =?= True"
    yield from _requirement("RejectInvalidCheckpointDestination", test)


@template("FEATURE:PelicanRetryPolicy", (25, 6, 0))
def _pelican_retries(use: Use) -> Settings:
    """A schedd uses this unasked."""
    yield from sets(
        PelicanRetry_MaxRetries=4,
        PelicanRetry_MinimumDelay=300,
        PelicanRetry_RandomDelay=300,
        pelican_error_subcode_retriable=2816,
        pelican_error_subcode_stopped=1280,
    )
    codes = " || ".join(f"VacateReasonCode == {code}" for code in (12, 13))
    subcodes = " || ".join(
        f"(VacateReasonSubCode == $(pelican_error_subcode_{each}))"
        for each in ("retriable", "stopped")
    )
    yield "PelicanRetryCondition", f"(({codes}) && ({subcodes})) ?: false"
    transfers = " || ".join(
        f'stringListIMember("{method}",WantTransferPluginMethods)'
        for method in ("pelican", "osdf", "stash")
    )
    yield from _transform(
        "PelicanRetry",
        f"REQUIREMENTS ({transfers}) && isUndefined(PelicanRetryEnabled)",
        "EVALMACRO retry_delay = $(PelicanRetry_MinimumDelay) + "
        "random($(PelicanRetry_RandomDelay))",
        "SET PelicanRetryEnabled true",
        "SET PelicanRetryDelay $(retry_delay)",
    )
    retries = (
        "(PelicanRetryEnabled?:false) && $(PelicanRetryCondition) && "
        "((NumJobCoolDowns?:0) < $(PelicanRetry_MaxRetries))"
    )
    knob = "SYSTEM_ON_VACATE_COOL_DOWN"
    yield knob, f"({retries} ? PelicanRetryDelay : ($({knob}:0)))"


# A config that uses one of these is not read in full.
declare("FEATURE:AssignAnnex", None, (9, 8, 0), until=(10, 5, 0))
declare("FEATURE:DefaultCheckpointDestination", None, (24, 1, 0))
declare("FEATURE:HPC_Annex", None, (10, 5, 0))
declare("FEATURE:VMware", None, (8, 1, 6), until=(9, 12, 0))
