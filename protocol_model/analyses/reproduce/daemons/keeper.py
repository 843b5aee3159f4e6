"""The parent of all of a private pool's processes, which outlives whoever asked for them.

It is run as a script, with the pool's folder as its argument. Each line of its input asks for a
process. The input ends when the asker does, however that comes about; then the keeper ends every
descendant and removes the folder. Orphans become its children, and it reaps no child before that,
so a process id that it has given out never comes to mean another process.
"""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38


def _serve(started: list[subprocess.Popen[bytes]]) -> None:
    for line in sys.stdin:
        quiet = subprocess.DEVNULL
        try:
            child = subprocess.Popen(**json.loads(line), stdin=quiet, stdout=quiet, stderr=quiet)
        except OSError as error:
            print(json.dumps(str(error)), flush=True)
        else:
            started.append(child)
            print(child.pid, flush=True)


def _end_descendants() -> None:
    while children := psutil.Process().children():
        for child in children:
            os.kill(child.pid, signal.SIGKILL)
        for child in children:
            with suppress(ChildProcessError):
                os.waitpid(child.pid, 0)


def main(folder: str) -> None:
    started: list[subprocess.Popen[bytes]] = []
    try:
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, lambda *_: os.close(0))
        for option in (_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS):
            if ctypes.CDLL(None).prctl(option, 1, 0, 0, 0):
                return
        with suppress(OSError):
            _serve(started)
    finally:
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, signal.SIG_IGN)
        _end_descendants()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
