"""Confines the process that reads a config, and survives a parser that exits or never ends."""

import errno
import os
import pickle
import re
import resource
import signal
import traceback
from collections.abc import Callable
from typing import BinaryIO, Generic, TypeVar

from protocol_model.errors import BadInput, CheckerFault

MAX_CPU_SECONDS = 2
MAX_MEMORY = 512 << 20
MAX_WAIT_SECONDS = 60

_OUT_OF_TIME = (-signal.SIGPROF, -signal.SIGALRM, -signal.SIGKILL)
_OUT_OF_MEMORY = re.compile(r"Assertion ERROR|Out of memory|bad_alloc")

T = TypeVar("T")
Place = TypeVar("Place")


def confine() -> None:
    """From here on this process and its children can run nothing, write no file, reach no host."""
    os.environ.clear()
    try:
        _install_filter()
    except (ImportError, OSError, RuntimeError) as error:
        raise BadInput(
            f"a config is read only under seccomp, so that it can run no command, and that "
            f"failed ({error}); it needs Linux, pyseccomp and libseccomp"
        ) from None
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for limit, wanted in ((resource.RLIMIT_AS, MAX_MEMORY), (resource.RLIMIT_NOFILE, 4096)):
        hard = resource.getrlimit(limit)[1]
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(limit, (allowed, hard))


def _install_filter() -> None:
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    # HTCondor makes a pipe before it forks a command, so the parser itself dies of the attempt,
    # and `include ifexist` cannot hide it.
    for call in ("execve", "execveat", "pipe", "pipe2"):
        rules.add_rule(seccomp.KILL_PROCESS, call)
    deny = seccomp.ERRNO(errno.EPERM)
    for call in ("socket", "creat", "openat2", "unlink", "unlinkat", "rename", "renameat"):
        rules.add_rule(deny, call)
    for call, flags in (("open", 1), ("openat", 2)):
        for flag in (os.O_WRONLY, os.O_RDWR, os.O_CREAT, os.O_TRUNC):
            rules.add_rule(deny, call, seccomp.Arg(flags, seccomp.MASKED_EQ, flag, flag))
    rules.load()


def memory_file() -> BinaryIO:
    return os.fdopen(os.memfd_create("config"), "r+b", buffering=0)


def complained() -> bool:
    """Whether a macro function failed since the last call, inside `attempt`.

    HTCondor 25.7 exits then. Later versions print an error and expand it to nothing.
    """
    said = os.pread(2, os.lseek(2, 0, os.SEEK_CUR), 0)
    os.lseek(2, 0, os.SEEK_SET)
    os.ftruncate(2, 0)
    return b'ERROR "' in said


class Died(Exception, Generic[Place]):
    """The parser ended its process. `said` may quote the config, so it is never shown."""

    def __init__(self, status: int, said: str, place: Place) -> None:
        super().__init__(status, said, place)
        self.said = said
        self.place = place
        self.ran_command = status == -signal.SIGSYS
        # HTCondor asserts that each allocation succeeds.
        self.exhausted = status in _OUT_OF_TIME or bool(_OUT_OF_MEMORY.search(said))


def attempt(work: Callable[[Callable[[Place], None]], T]) -> T:
    """Runs `work` in a fork. It says where it is through its argument, for `Died` to report.

    Each place has its own allowance of processor time.
    """
    with memory_file() as answer, memory_file() as said, memory_file() as place:
        if (child := os.fork()) == 0:
            try:
                os.dup2(said.fileno(), 1)
                os.dup2(said.fileno(), 2)
                signal.alarm(MAX_WAIT_SECONDS)
                answer.write(pickle.dumps(_outcome(work, place)))
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not (pickled := _contents(answer)):
            where = pickle.loads(_contents(place) or pickle.dumps(None))
            raise Died(status, _contents(said).decode(errors="replace"), where)
    outcome: T | Exception = pickle.loads(pickled)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _outcome(work: Callable[[Callable[[Place], None]], T], place: BinaryIO) -> T | Exception:
    def reach(where: Place) -> None:
        os.pwrite(place.fileno(), pickle.dumps(where), 0)
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)

    try:
        return work(reach)
    except (BadInput, CheckerFault, Died) as error:
        return error
    except MemoryError:
        return BadInput(f"the config needs more than {MAX_MEMORY >> 20} MB to expand")
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__))
        return CheckerFault(f"the config reader failed with {type(error).__name__}\n{frames}")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _contents(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()
