"""A job's program and its files. (submit_utils.cpp: SetExecutable to SetTransferFiles)"""

import re

from protocol_model.history import changes
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.site.jobs.commands import leave_unread, size
from protocol_model.site.jobs.description import Description, origin_of, unquoted
from protocol_model.site.jobs.draft import NOT_IN_THE_FILES, Draft
from protocol_model.site.jobs.universes import Universe

SMALL_FILES = dict.fromkeys(
    ("executablesize", "imagesize", "diskusage", "transferinputsizemb"), "1"
)
"""The attributes that depend on the sizes of the job's files, as they are if those are tiny."""

_STREAMS = {"input": "In", "output": "Out", "error": "Err"}
_SHOULD = {
    "YES": "YES",
    "ALWAYS": "YES",
    "TRUE": "YES",
    "NO": "NO",
    "FALSE": "NO",
    "IF_NEEDED": "IF_NEEDED",
}
_MAYBE = Kind.BOOLEAN | Kind.UNDEFINED


def set_program(draft: Draft, description: Description) -> None:
    if description.unexpanded("shell") and description.has(changes.SHELL_COMMAND):
        draft.set_string("Cmd", "/bin/sh")
        draft.set("TransferExecutable", "false")
        draft.set_string("Arguments", UNKNOWN)
    else:
        _set_executable(draft, description)
        _set_arguments(draft, description)
    _set_path(draft, description, "Iwd", "initialdir", "iwd", "initial_dir", "job_iwd")
    if description.unexpanded("environment", "env", "environment2", "getenv", "get_env"):
        for name in ("Environment", "Env", "EnvDelim"):
            draft.leave_open(name, Kind.STRING | Kind.UNDEFINED, NOT_IN_THE_FILES)
    draft.default("Environment", '""')
    for command, name in _STREAMS.items():
        _set_stream(draft, description, command, name)


def _set_path(draft: Draft, description: Description, name: str, *commands: str) -> None:
    """One that is relative depends on where the job is submitted from."""
    line = description.get(*commands) if name.lower() in description.reads else None
    is_known = line and line.text.startswith("/")
    draft.set_string(name, line.text if line and is_known else UNKNOWN, line and origin_of(line))


def _set_executable(draft: Draft, description: Description) -> None:
    _set_path(draft, description, "Cmd", "executable", "cmd")
    if draft.value("JobUniverse") == Universe.JAVA:
        draft.set_string("Cmd", UNKNOWN)
    line = description.known("transfer_executable", "transferexecutable")
    if line and line.text[0] in "fF":
        draft.set("TransferExecutable", "false", origin_of(line))
    elif description.container or draft.value("JobUniverse") != Universe.VANILLA:
        draft.leave_open("TransferExecutable", _MAYBE, NOT_IN_THE_FILES)


def _set_arguments(draft: Draft, description: Description) -> None:
    """Those in double quotes are Arguments, and the others Args."""
    commands = ("arguments", "args", "arguments2")
    is_read = "args" in description.reads or "arguments" in description.reads
    if not is_read and description.unexpanded(*commands):
        for name in ("Args", "Arguments"):
            leave_unread(draft, name, description.unexpanded(*commands))
    elif not (line := description.get(*commands)):
        if not draft.has("Args"):
            draft.default("Arguments", '""')
        for name in ("Args", "Arguments"):  # Macros that come to nothing give the one or the other.
            leave_unread(draft, name, description.unexpanded(*commands))
    else:
        text = " ".join(unquoted(line.text).split())
        name = "Arguments" if line.text.startswith('"') else "Args"
        draft.set_string(name, UNKNOWN if re.search("['\"]", text) else text, origin_of(line))
        if line.text.startswith(UNKNOWN):
            for name in ("Args", "Arguments"):
                leave_unread(draft, name, line)


def _set_stream(draft: Draft, description: Description, command: str, name: str) -> None:
    transfer, stream = f"Transfer{name}", f"Stream{name}"
    commands = command, f"std{name.lower()}"
    if not (given := description.unexpanded(*commands)):
        if not draft.has(name):
            draft.set_string(name, "/dev/null")
            draft.set(transfer, "false")
    elif not any(each.lower() in description.reads for each in (name, transfer, stream)):
        leave_unread(draft, name, given)
        draft.leave_open(transfer, _MAYBE, "nothing reads it")
        draft.leave_open(stream, _MAYBE, "nothing reads it")
    else:
        text = line.text if (line := description.get(*commands)) else "/dev/null"
        draft.set_string(name, text, origin_of(given))
        switch = f"transfer_{command}", transfer.lower()
        if text == "/dev/null" or (description.get(*switch) and not description.is_on(*switch)):
            draft.set(transfer, "false")
        else:
            draft.set(stream, str(description.is_on(f"stream_{command}", stream.lower())).lower())


def set_transfers(draft: Draft, description: Description) -> None:
    _set_transfer_mode(draft, description)
    for way in ("Input", "Output"):
        name, commands = (
            f"Transfer{way}",
            (f"transfer_{way.lower()}_files", f"transfer{way.lower()}files"),
        )
        is_added_to = way == "Input" and (
            description.container or draft.value("JobUniverse") != Universe.VANILLA
        )
        if is_added_to:
            draft.leave_open(name, Kind.STRING | Kind.UNDEFINED, "condor_submit adds to it")
        elif name.lower() not in description.reads:
            leave_unread(draft, name, description.unexpanded(*commands))
        elif line := description.get(*commands):
            files = filter(None, map(str.strip, unquoted(line.text).split(",")))
            draft.set_string(name, ",".join(files), origin_of(line))
    for name in SMALL_FILES:
        draft.leave_open(name, Kind.INTEGER, "it depends on the sizes of the job's files")
    for command, name in (("image_size", "ImageSize"), ("disk_usage", "DiskUsage")):
        if line := description.known(command, name.lower()):
            if (kilobytes := size(line.text, 1024) or 0) < 1:
                raise line.fault(f"{command} must be a size, such as 500 MB")
            draft.set(name, str(kilobytes), origin_of(line))
    if "diskusage" in draft.ad:
        draft.remove("TransferInputSizeMB")


def _set_transfer_mode(draft: Draft, description: Description) -> None:
    submit = description.submit
    line = description.known("shouldtransferfiles", "should_transfer_files")
    when = description.known("whentotransferoutput", "when_to_transfer_output")
    default = draft.value("ShouldTransferFiles") or submit.text(
        "SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES"
    )
    if line and line.text.upper() not in _SHOULD:
        raise line.fault("should_transfer_files must be YES, NO or IF_NEEDED")
    should = _SHOULD.get(str(line.text if line else default).upper(), "IF_NEEDED")
    moment = str(when.text if when else draft.value("WhenToTransferOutput") or "ON_EXIT").upper()
    if not line and should == "IF_NEEDED" and moment == "ON_EXIT_OR_EVICT":
        should = "YES"
    draft.set_string("ShouldTransferFiles", should, line and origin_of(line))
    if should != "NO":
        draft.set_string("WhenToTransferOutput", moment, when and origin_of(when))
    if should != "YES" and not draft.has("FileSystemDomain"):
        knob = "FILESYSTEM_DOMAIN"
        domain = UNKNOWN if submit.depends_on(knob) else submit.text(knob) or UNKNOWN
        draft.set_string("FileSystemDomain", domain, submit.origin(knob))
