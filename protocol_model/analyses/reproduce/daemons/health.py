"""Tells a run that the harness or the machine has spoiled from one that says something."""

import re

import psutil

LONGEST_STANDSTILL = 10
"""Seconds for which the machine may keep us from running. After more, timers have gone wrong."""
_ENDS_ITSELF = re.compile(r'ERROR "|EXITING WITH STATUS')
_MISHAP = re.compile(
    r"(?m)^.*(PERMISSION DENIED|Failed to authenticate using FS"
    r"|No space left|Disk quota exceeded|Too many open files"
    r"|Cannot allocate memory|Create_Process.* failed|(Shadow|Starter) pid .* (died|signal)"
    r"|Shadow pid .* exited with status (4|44|112)\b).*"
)
"""A shadow exits so after an exception, when it cannot log, and when our job cannot be run."""


class Spoiled(Exception):
    """The run says nothing about the model. The message says why."""


def demand_alive(name: str, process: psutil.Process, log: str, may_end: bool) -> None:
    if not is_running(process) and not (may_end and _ENDS_ITSELF.search(log)):
        what = "was stopped" if process.status() == psutil.STATUS_STOPPED else "has ended"
        last = " ".join(log.splitlines()[-2:])
        raise Spoiled(
            f"the {name} {what}, " + (f"after logging “{last}”" if last else "with no log")
        )


def is_running(process: psutil.Process) -> bool:
    return process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED)


def demand_no_mishap(name: str, log: str) -> None:
    if found := _MISHAP.search(log):
        raise Spoiled(f"the {name} logged “{found[0]}”")
