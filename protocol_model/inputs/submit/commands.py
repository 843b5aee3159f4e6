"""What each submit command puts in the job ad (submit_utils.cpp), and which ones change nothing."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.submit.old_macros import Line, Macros

# The attribute's own name serves as a command too.
_EXPRESSIONS = {
    "requirements": "Requirements",
    "rank": "Rank",
    "priority": "JobPrio",
    "prio": "JobPrio",
    "request_cpus": "RequestCpus",
    "request_gpus": "RequestGPUs",
    "max_job_retirement_time": "MaxJobRetirementTime",
    "job_max_vacate_time": "JobMaxVacateTime",
    "kill_sig_timeout": "KillSigTimeout",
    "job_lease_duration": "JobLeaseDuration",
    "want_graceful_removal": "WantGracefulRemoval",
}
_SIZES = {"request_memory": ("RequestMemory", 2**20), "request_disk": ("RequestDisk", 2**10)}
_UNIVERSES = {"vanilla": 5, "scheduler": 7, "grid": 9, "java": 10, "parallel": 11, "local": 12}
_WITHOUT_BEARING = re.compile(
    r"""executable|cmd|arguments|args|input|output|error|stdin|stdout|stderr|log|log_xml|userlog
    |environment|env|getenv|initialdir|initial_dir|iwd|remote_initialdir|description|batch_name
    |jobbatchname|notification|notify_user|email_attributes|should_transfer_files|transfer_\w+
    |when_to_transfer_output|preserve_relative_paths|output_destination|stream_\w+|copy_to_spool
    |max_transfer_\w+|encrypt_(in|out)put_files|dont_encrypt_\w+|skip_filechecks|coresize
    |stack_size|kill_sig|remove_kill_sig|hold_kill_sig|on_exit_\w+|max_retries|retry_until
    |success_exit_code|leave_in_queue|periodic_release|periodic_hold_(reason|subcode)
    |keep_claim_idle|x509userproxy|use_x509userproxy|job_ad_information_attrs|job_machine_attrs\w*
    |submit_event_notes|checkpoint_exit_code|want_io_proxy|run_as_owner|ulog_execute_attrs""",
    re.VERBOSE,
)
# These count even where the file also uses them as macros.
_WITH_BEARING = re.compile(
    r"""concurrency_limits\w*|hold|noop_job|max_idle|max_materialize|periodic_\w+|deferral_\w+
    |cron_\w+|machine_count|allowed_\w+_duration|require_\w+|gpus_\w+|docker_\w+|container_\w+
    |image_size|retry_request_\w+""",
    re.VERBOSE,
)


class Unmodelled(NamedTuple):
    command: str
    line: Line


@dataclass
class Description:
    """The commands in force for one job. It notes which of them, and which macros, were read."""

    macros: Macros
    variables: dict[str, str]
    queue: Line
    used: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)

    def get(self, *commands: str) -> Line | None:
        """The first of the commands that has a value, expanded."""
        self.read.update(commands)
        for command in commands:
            line = self.macros.lines.get(command)
            if command in self.variables:
                line = self.queue._replace(text=self.variables[command])
            if line and (text := self.macros.expand(line, self.variables, self.used).strip()):
                return line._replace(text=text)
        return None

    def commands(self) -> list[str]:
        return [*self.macros.lines, *self.variables]


def job_ad(description: Description, owner: str) -> dict[str, str]:
    """The attributes that the file sets. A `+Name` line wins over a command, as in HTCondor."""
    ad = {"Owner": spell(owner), "JobUniverse": str(_universe(description))}
    for command, attribute in _EXPRESSIONS.items():
        if line := description.get(command, attribute.lower()):
            ad[attribute] = _expression(attribute, line)
    for command, (attribute, unit) in _SIZES.items():
        if line := description.get(command, attribute.lower()):
            ad[attribute] = _size(attribute, line, unit)
    ad |= _accounting(description, owner)
    for command in description.commands():
        if command.startswith("request_") and command not in description.read:
            attribute = f"Request{command.removeprefix('request_')}"
        elif command.startswith("+"):
            attribute = description.macros.spellings[command]
        else:
            continue
        line = description.get(command)
        known = next((name for name in ad if name.lower() == attribute.lower()), attribute)
        ad[known] = _expression(attribute, line) if line else "undefined"
    return ad


def unmodelled(description: Description) -> tuple[Unmodelled, ...]:
    """The commands that `job_ad` passed over, but for plain macros and those without bearing."""
    found = []
    for command in description.commands():
        if command in description.read or _WITHOUT_BEARING.fullmatch(command):
            continue
        is_macro = command in description.macros.mentioned or command in description.variables
        if is_macro and not _WITH_BEARING.fullmatch(command):
            continue
        if (line := description.get(command)) and line.text.lower() != "false":
            found.append(Unmodelled(command, line))
    if (universe := description.get("universe")) and universe.text.lower() != "vanilla":
        found.append(Unmodelled(f"universe = {universe.text}", universe))
    return tuple(found)


def _universe(description: Description) -> int:
    line = description.get("universe")
    return _UNIVERSES.get(line.text.lower() if line else "", _UNIVERSES["vanilla"])


def _expression(attribute: str, line: Line) -> str:
    try:
        if not line.text.isdecimal():
            parse(line.text)
    except BadInput as error:
        raise line.fault(f"{attribute}: {error.cause}") from None
    return line.text


def _size(attribute: str, line: Line, unit: int) -> str:
    """A number of `unit` bytes, rounded up. Without a suffix the number is already in that unit."""
    if not (size := re.fullmatch(r"(?i)(\d{1,18}(?:\.\d*)?)\s*(?:([KMGT])B?)?", line.text)):
        return _expression(attribute, line)
    scale = 1024 ** ("KMGT".index(size[2].upper()) + 1) if size[2] else unit
    return str(math.ceil(float(size[1]) * scale / unit))


def _accounting(description: Description, owner: str) -> dict[str, str]:
    """SetAccountingGroup: the submitter is GROUP.USER, or the user alone."""
    group = _name(description.get("accounting_group", "accountinggroup"))
    user = _name(description.get("accounting_group_user", "acctgroupuser"))
    ad = {}
    if _is_true(description.get("nice_user", "niceuser")):
        group = group or "nice-user"
        ad["NiceUser"] = "true"
        if not description.get("max_job_retirement_time", "maxjobretirementtime"):
            ad["MaxJobRetirementTime"] = "0"
    if group or user:
        ad["AcctGroupUser"] = spell(user or owner)
        ad["AccountingGroup"] = spell(f"{group}.{user or owner}" if group else user)
    if group:
        ad["AcctGroup"] = spell(group)
    return ad


def _name(line: Line | None) -> str:
    if line and re.search(r"""[\s"'“”]""", line.text):
        raise line.fault(f"{line.text[:60]} is no accounting name: drop its quotes and spaces")
    return line.text if line else ""


def _is_true(line: Line | None) -> bool:
    if line and line.text.lower() not in ("true", "false", "1", "0"):
        raise line.fault(f"expected True or False, not {line.text[:60]}")
    return bool(line and line.text.lower() in ("true", "1"))
