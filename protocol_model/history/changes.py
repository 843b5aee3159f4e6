"""Every change between releases that a rule asks about, with the version that brought it."""

from protocol_model.history.release import Change

# The startd
WANT_HOLD = Change((7, 3, 0), "The startd asks WANT_HOLD when PREEMPT evicts a job.")
SUSPEND_COMMAND = Change((7, 7, 2), "condor_suspend and condor_continue exist.")
DRAINING = Change((7, 7, 5), "condor_drain exists.")
SLOT_TYPE_POLICY = Change((8, 1, 6), "A slot type can have its own policy, as SLOT_TYPE_1_START.")
ONLY_IDLE_CLAIMS_SEND_ALIVE = Change((8, 3, 2), "A claim with a running job sends no ALIVE.")
DRAIN_START = Change((8, 7, 8), "A drain can have a START expression of its own.")
DEFRAG_SPARES_STATIC_SLOTS = Change(
    (8, 9, 12), "condor_defrag picks only partitionable slots, whatever its requirements say."
)
REQUEST_CPUS_IS_NEEDED = Change((8, 9, 3), "By default a job without RequestCpus fits no slot.")
REQUEST_ATTRS_KNOB_IS_REVERSED = Change(
    (8, 9, 5), "STARTD_JOB_HAS_REQUEST_ATTRS lets such a job fit when true, and not when false."
)
STATIC_SLOT_CHECKS_FIT = Change(
    (24, 7, 0), "A static slot's Requirements have WithinResourceLimits too."
)
RETIREMENT_END_RECHECKS_PREEMPT = Change((8, 7, 10), "PREEMPT is asked again when retirement ends.")
STARTD_IGNORES_JOB_REQUIREMENTS = Change(
    (9, 8, 0), "The startd no longer checks the job's Requirements."
)
RANK_IS_A_DOUBLE = Change((10, 3, 0), "CurrentRank is no longer rounded to a float.", ((10, 0, 2),))
PARTITIONABLE_SLOT_KEEPS_STATE = Change(
    (10, 8, 0), "An Owner or Matched slot stays so when a slot is cut from it."
)
CLAIMED_BEFORE_THE_REPLY = Change((10, 8, 0), "A slot is Claimed before the startd sends its OK.")
LATE_DRAIN_REFUSES_CLAIMS = Change((23, 0, 0), "A drain that is nearly over refuses new claims.")
REFUSED_SLOT_IS_CREATED_FIRST = Change(
    (23, 7, 0), "A dynamic slot is created before it is refused."
)
DYNAMIC_SLOT_IS_WILLING = Change((24, 7, 0), "A dynamic slot does not check a request to claim it.")
DEACTIVATE_JOB_DONE = Change((24, 7, 0), "A shadow can deactivate a claim because the job is done.")
IS_OWNER_ENDS_IDLE_CLAIM = Change(
    (24, 8, 0), "IS_OWNER ends an idle claim, and a false START does not."
)
RELEASE_KILLS_CLAIM = Change(
    (24, 10, 0), "RELEASE_CLAIM kills a running job, where it used to vacate it."
)
STATIC_SLOT_SKIPS_START = Change((23, 7, 0), "A static slot does not check a request to claim it.")
STATIC_SLOT_CHECKS_START = Change(
    (24, 7, 0), "A static slot checks a request again.", backports=((23, 10, 24), (24, 0, 7))
)
ROWS_KEEP_ACTIVITY = Change(
    (24, 9, 0), "A slot that its policy sends to Owner or Unclaimed keeps its activity."
)
CLEANING = Change((25, 11, 0), "A slot whose job has ended is Cleaning until the starter exits.")

# The words of the logs
LOGS_AD_TYPES_FETCHED = Change((7, 7, 4), "The negotiator names the kinds of ad that it fetches.")
LOGS_LEASE_EVICTION = Change((8, 3, 3), "An expired lease is logged as evicting the claim.")
LOGS_DELETED_SLOT = Change((10, 4, 0), "A dynamic slot is named when it is deleted.")
LOGS_STARTER_PID = Change((24, 7, 0), "An activation is logged with the starter's process id.")
LOGS_REASON_LAST = Change(
    (24, 9, 0), "The startd works out a change of state, then logs the reason."
)

# Ads and matches
FEWER_SHADOW_EXCEPTIONS = Change((23, 9, 0), "MAX_SHADOW_EXCEPTIONS is 2, where it was 5.")
LIMITS_ARE_EVALUATED = Change((8, 3, 7), "ConcurrencyLimits is evaluated against the slot.")
GRANT_BRINGS_THE_AD = Change((10, 6, 0), "A granted claim's ad replaces the schedd's matched one.")
RECORD_KEEPS_LIMITS = Change((24, 7, 3), "That ad gets the match's concurrency limits again.")
EVERY_MATCH_IS_CHARGED = Change(
    (25, 10, 0), "The accountant charges every match, and takes nothing from its victim."
)
EARLY_PREEMPTION_IS_OPTIONAL = Change(
    (7, 9, 6), "A retiring slot is offered only if a knob says so."
)
PRIVATE_ADS_FIRST = Change(
    (8, 1, 4), "The negotiator fetches the private ads before the public ones.", ((8, 0, 6),)
)
DEFAULT_CLAIM_WORKLIFE = Change((8, 1, 5), "CLAIM_WORKLIFE has a default.")
UPDATES_BY_TCP = Change((8, 3, 7), "Ads go to the collector by TCP, unless a knob says otherwise.")
NO_MATCH_INFO = Change((8, 3, 7), "By default the negotiator does not tell the startd of a match.")
CLAIMED_PRIVATE_ADS_OPTIONAL = Change(
    (8, 9, 7), "A collector can keep a claimed slot's id from its parent."
)
RELAY_FILTER = Change((8, 5, 4), "COLLECTOR_FORWARD_FILTERING exists.")
SECRETS_KEPT_APART = Change(
    (9, 9, 0), "A collector takes the claim ids out of an ad before its filter looks at them."
)
VICTIMS_JUDGED_BY_THEIR_ADS = Change(
    (8, 7, 9), "ALLOW_PSLOT_PREEMPTION asks PREEMPTION_REQUIREMENTS of each dynamic slot."
)

# Allocation
FULL_GROUP_CAN_PREEMPT = Change(
    (7, 7, 6), "A group's headroom limits only its matches with free slots.", ((7, 6, 7),)
)
QUOTA_WITHOUT_SURPLUS = Change(
    (7, 8, 0), "With no surplus, a group aims at its quota, not its allocation.", ((7, 6, 8),)
)
NEGOTIATING_GROUP = Change((7, 7, 6), "Ads say in which group a job negotiated.")
REMOTE_QUOTA_IS_STALE = Change((7, 7, 2), "RemoteGroupQuota is that of the cycle before.")
AUTOREGROUP_KEEPS_POOL = Change(
    (7, 8, 0), "Under autoregroup the root keeps the whole pool as quota.", ((7, 6, 8),)
)
AUTOREGROUP_WITH_SURPLUS = Change(
    (7, 8, 0), "GROUP_AUTOREGROUP and GROUP_ACCEPT_SURPLUS go together.", ((7, 6, 8),)
)
STARVATION_BREAKS_TIES = Change((7, 7, 1), "Of equal submitters, the more starved goes first.")
PREEMPTION_NEEDS_BOOLEAN = Change((7, 9, 0), "PREEMPTION_REQUIREMENTS must be True, and not 1.")
HEADROOM_WITHOUT_PREEMPTION = Change(
    (7, 9, 0), "With preemption off, a group's headroom limits all."
)
LATER_SPINS_NEED_WHOLE_SLOT = Change((7, 9, 0), "After the first spin a limit is not rounded up.")
BRIEF_ADS = Change((7, 9, 3), "With preemption off, little of a claimed slot's ad is fetched.")
PUBLISHES_QUOTA = Change(
    (8, 1, 3), "SubmitterGroupQuota is the quota, and not the allocation.", ((8, 0, 5),)
)
DYNAMIC_QUOTA_CAPS_SUBGROUPS = Change(
    (8, 1, 0), "A dynamic quota binds the subgroups as a static does."
)
GROUP_OVER_LIMIT_NEGOTIATES = Change(
    (8, 9, 12), "Strict quotas no longer skip a group above its limit."
)
NO_PRIORITY_TEST = Change(
    (8, 7, 9), "PREEMPTION_REQUIREMENTS alone decides a preemption by priority."
)
FIRST_MATCH_ROUNDS_UP = Change(
    (8, 7, 10), "A submitter's first match needs no whole slot of the pie."
)
GROUP_AIMS_AT_QUOTA = Change((8, 7, 10), "A group's limit is at least its quota.")
REMOTE_AUTOREGROUP_IS_LOST = Change((8, 9, 1), "RemoteAutoregroup is copied from the wrong ad.")
NICE_USER_IS_A_GROUP = Change((8, 9, 9), "A nice user is an accounting group, and no attribute.")
ROOT_GIVES_QUOTA_AWAY = Change(
    (8, 7, 6), "Oversubscribed, the root keeps only what is not given out.", ((8, 6, 9),)
)
WHOLE_GROUP_LIMIT = Change((8, 9, 12), "A group's limit is cut to a whole number.")
DOUBLE_SORT_KEY = Change((8, 9, 12), "GROUP_SORT_EXPR is compared in double precision.")
PSLOT_PREEMPTION = Change((8, 1, 4), "ALLOW_PSLOT_PREEMPTION exists.")
DEPTH_FIRST = Change((8, 5, 7), "NEGOTIATOR_DEPTH_FIRST exists.")
CEILINGS = Change((8, 9, 8), "A submitter can have a ceiling.")
FLOORS = Change((10, 2, 0), "A submitter can have a floor.")

# The config language and its templates
COMMENTS_END_AT_THE_LINE = Change((8, 1, 3), "A comment is not continued by a backslash.")
ALWAYS_RUN_JOBS_RETIRES = Change((8, 5, 7), "POLICY:Always_Run_Jobs gives endless retirement.")
DESKTOP_SETS_IS_OWNER = Change((8, 7, 6), "The desktop templates set IS_OWNER.")
LIMITS_SPARE_SOME_UNIVERSES = Change(
    (8, 7, 7), "The limit templates spare VM and standard jobs.", ((8, 6, 10),)
)
PREEMPT_IF_ENDS_RETIREMENT = Change(
    (8, 9, 2), "POLICY:Preempt_If sets retirement to -1, and not 0.", ((8, 8, 3),)
)
GPUS_ARE_MONITORED = Change((8, 9, 3), "FEATURE:GPUs runs a monitor.", ((8, 7, 7), (8, 8, 5)))
GPU_USAGE_IS_PUBLISHED = Change((8, 9, 4), "A slot's ad has its job's use of GPUs.")
REQUESTED_GROUP_IS_CHECKED = Change(
    (9, 0, 1), "FEATURE:AssignAccountingGroup refuses other groups."
)
DESKTOP_CONNECTS_CONSOLE = Change((10, 2, 0), "POLICY:Desktop connects slots to the console.")
CPU_BUSY_IS_LATCHED = Change((10, 4, 0), "The desktop templates, and not the startd, time CpuBusy.")
DESKTOP_CONNECTS_EVERY_SLOT = Change(
    (23, 4, 0), "A desktop's keyboard counts for every slot.", ((23, 0, 4),)
)
CONFIG_APPENDS = Change((25, 11, 0), "A config can add to a knob with `+=`.")

# Jobs
DEFAULT_REQUEST_KNOBS = Change((7, 7, 6), "JOB_DEFAULT_REQUESTCPUS and its like exist.")
SUBMIT_REQUIREMENTS = Change((8, 3, 4), "The schedd can refuse a job, by SUBMIT_REQUIREMENT_NAMES.")
JOB_TRANSFORMS = Change((8, 5, 7), "The schedd can change a job, by JOB_TRANSFORM_NAMES.")
EXTENDED_COMMANDS = Change((9, 4, 0), "A site can add submit commands.")
ALLOWED_DURATIONS = Change((9, 4, 0), "allowed_job_duration and allowed_execute_duration exist.")
UNDEFINED_POLICY_IS_FALSE = Change(
    (9, 7, 0), "A job whose periodic_hold or periodic_remove is UNDEFINED is no longer held."
)
EXECUTION_TRANSFORMS = Change((9, 5, 0), "The startd can change a job as it starts.")
CONTAINERS = Change((9, 5, 0), "The container universe exists.")
REQUIRE_GPUS = Change((9, 8, 0), "A job can say what kind of GPU it needs.")
NO_DEFAULT_POLICY = Change((10, 8, 0), "condor_submit no longer adds PeriodicHold and its like.")
PERIODIC_VACATE = Change((23, 2, 0), "periodic_vacate exists.")
GPU_LIMITS = Change((23, 5, 0), "gpus_minimum_memory and its like exist.")
LONG_DURATIONS = Change((24, 2, 0), "allowed_job_duration and its like are kept in 64 bits.")
SHELL_COMMAND = Change((24, 7, 0), "A submit file can give `shell` in place of `executable`.")
OWNED_CAPACITY = Change((24, 11, 0), "A job with OCUWanted runs on a claim that is held for it.")
RETRY_WITH_MORE_MEMORY = Change((25, 2, 0), "An evicted job can come back and ask for more memory.")
PROJECT_NAME_COMMAND = Change((25, 6, 0), "project_name exists.")
RETRY_WITH_MORE_DISK = Change((25, 10, 0), "retry_request_disk exists.")
STARTD_JUDGES_DISK = Change((25, 12, 0), "A job leaves the test of its disk to a recent startd.")
