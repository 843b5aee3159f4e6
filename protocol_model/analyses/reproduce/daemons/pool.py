"""Starts a private pool, and speaks to it."""

import json
import os
import pwd
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

import psutil

from protocol_model.analyses.reproduce.daemons import health
from protocol_model.analyses.reproduce.daemons.installation import Installation
from protocol_model.analyses.reproduce.daemons.layout import (
    CHOICES,
    DOMAIN,
    LOOPBACK,
    OTHER_LOOPBACK,
    Layout,
)
from protocol_model.analyses.reproduce.daemons.relay import Relay
from protocol_model.errors import BadInput

Found = TypeVar("Found")

PATIENCE = 90
"""Seconds for which a daemon may do nothing before it is given up."""
_UNPRIVILEGED = ("nobody", "daemon")
_LOGS = {
    "collector": "CollectorLog",
    "negotiator": "NegotiatorLog",
    "schedd": "SchedLog",
    "startd": "StartLog",
}
_CLAIM_SECRET = re.compile(r"(#\d+#\d+#)(\[[^\]]*\])?[0-9a-fA-F]{8,}")


class Stalled(Exception):
    """The message says what was waited for. That refutes nothing, and may be chance."""


class PrivatePool:
    def __init__(self, condor: Installation, layout: Layout, cleanup: ExitStack) -> None:
        self.condor, self.layout, self._cleanup = condor, layout, cleanup
        self.account = _account()
        self.folder = Path(tempfile.mkdtemp(prefix="check-protocol-")).resolve()
        self._keeper = cleanup.enter_context(
            subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("keeper.py"), self.folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        )
        self.processes: dict[str, psutil.Process] = {}
        self._standstill = 0.0
        self.ports = {each.name: self._bind().getsockname()[1] for each in layout.daemons}
        self.choices: dict[str, TextIO] = {}
        self.relays: dict[str, Relay] = {}
        for link in layout.links:
            port = self.ports[link.to]
            listener = self._bind(OTHER_LOOPBACK, port) if link.is_front else self._bind()
            self.ports[link.name] = listener.getsockname()[1]
            self.relays[link.name] = Relay(listener, port)
            cleanup.callback(self.relays[link.name].close)
        cleanup.callback(self._end)
        self._write_files()

    def start(self, *kinds: str) -> None:
        names = {name: kind for kind in kinds for name in self.layout.named(kind)}
        for name, kind in names.items():
            argv = [self.condor.program(f"condor_{kind}"), "-f", "-p", str(self.ports[name])]
            assert self._keeper.stdin and self._keeper.stdout
            print(json.dumps(self._as_run(name, argv)), file=self._keeper.stdin, flush=True)
            answer = json.loads(self._keeper.stdout.readline() or '"its keeper has ended"')
            if isinstance(answer, str):
                raise BadInput(f"cannot run {argv[0]} as {self.account.pw_name}: {answer}")
            self.processes[name] = psutil.Process(answer)
        for name in names:
            try:
                self.until(lambda: "DaemonCore: command socket" in self.log(name), name)  # noqa: B023
            except Stalled:
                raise health.Spoiled(f"the {name} did not start in {PATIENCE} s") from None

    def run(self, daemon: str, tool: str, *arguments: str) -> str:
        """A tool's output. It reads that daemon's config, and so speaks to that daemon."""
        how = self._as_run(daemon, [self.condor.program(tool), *arguments])
        try:
            done = subprocess.run(
                **how, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
            )
        except subprocess.TimeoutExpired:
            raise Stalled(f"{tool} to end") from None
        if done.returncode:
            raise Stalled(f"{tool}, which says: {self._scrubbed(done.stderr or done.stdout)}")
        return str(done.stdout)

    def ads(self, daemon: str, tool: str, attributes: str, *options: str) -> list[dict[str, Any]]:
        text = self.run(daemon, tool, *options, "-json", "-attributes", attributes)
        return [{name.lower(): v for name, v in ad.items()} for ad in json.loads(text or "[]")]

    def set_priorities(self, by_option: Mapping[str, Mapping[str, float]]) -> None:
        """Each option of condor_userprio has a number for some users."""
        collector = self.layout.named("collector")[0]
        self.until(
            lambda: self.ads(collector, "condor_status", "Name", "-negotiator"),
            "the negotiator's ad",
            every=0.5,
        )
        for option, numbers in by_option.items():
            for user, number in numbers.items():
                self.run(collector, "condor_userprio", option, f"{user}@{DOMAIN}", f"{number:.10g}")

    def sinful(self, daemon: str) -> str:
        return f"<{LOOPBACK}:{self.ports[daemon]}>"

    def until(
        self,
        test: Callable[[], Found | None],
        what: str,
        *,
        every: float = 0.1,
        patience: float = PATIENCE,
    ) -> Found:
        end = time.monotonic() + patience
        while not (found := test()):
            self.demand_alive()
            if (now := time.monotonic()) > end:
                raise Stalled(what)
            time.sleep(every)
            self._standstill = max(self._standstill, time.monotonic() - now)
        return found

    def demand_alive(self) -> None:
        for each in self.layout.daemons:
            if (process := self.processes.get(each.name)) and not health.is_running(process):
                log = self._scrubbed(self.log(each.name))
                health.demand_alive(each.name, process, log, each.may_end)

    def demand_no_mishap(self) -> None:
        if self._standstill > health.LONGEST_STANDSTILL:
            raise health.Spoiled(f"the machine stood still for {self._standstill:.0f} s")
        for name in self.processes:
            health.demand_no_mishap(name, self._scrubbed(self.log(name)))

    def log(self, daemon: str) -> str:
        """Its whole lines so far."""
        kind = next(each.kind for each in self.layout.daemons if each.name == daemon)
        path = self.folder / daemon / _LOGS[kind]
        try:
            with open(path, errors="replace", opener=_without_links) as file:
                text = file.read()
        except FileNotFoundError:
            return ""
        return text[: text.rfind("\n") + 1]

    def logs(self) -> dict[str, str]:
        daemons = self.layout.daemons
        return {log_name(d.name, d.kind): self._scrubbed(self.log(d.name)) for d in daemons}

    def own(self, path: Path) -> None:
        if os.geteuid() == 0:
            os.chown(path, self.account.pw_uid, self.account.pw_gid, follow_symlinks=False)

    def _end(self) -> None:
        """Before the ports are given up."""
        assert self._keeper.stdin
        self._keeper.stdin.close()
        self._keeper.wait()

    def _scrubbed(self, text: str) -> str:
        """Without claims' secrets, and without this machine's paths and account."""
        text = _CLAIM_SECRET.sub(r"\1...", text).replace(str(self.folder), "$(POOL)")
        for place in self.condor.search_path.split(os.pathsep):
            text = text.replace(f"{place}/", ".../")
        account = re.escape(self.account.pw_name)
        begins_name = rf"(?<![\w.-])|(?<={DOMAIN})"  # A collector joins two names with no gap.
        text = re.sub(rf"({begins_name}){account}(?=@)", "nobody", text)
        text = re.sub(rf"\b(by|user) {account}\b(?![.@ ]\w)", r"\1 nobody", text)
        text = re.sub(r" RealUID = \d+", "", text)
        return re.sub(r"(?<![\w).])/(?:[\w.+-]+/)+", ".../", text)

    def _bind(self, host: str = LOOPBACK, port: int = 0) -> socket.socket:
        """The port stays bound, so that no stranger gets it before or after our daemon."""
        bound = self._cleanup.enter_context(socket.socket())
        bound.bind((host, port))
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return bound

    def _write_files(self) -> None:
        here = {
            "POOL": self.folder,
            "ACCOUNT": self.account.pw_name,
            "SBIN": Path(self.condor.program("condor_starter")).parent,
            "BIN": Path(self.condor.program("condor_submit")).parent,
            **{f"PORT_{name}": port for name, port in self.ports.items()},
        }
        files = {"here.conf": "".join(f"{knob} = {value}\n" for knob, value in here.items())}
        (self.folder / "tmp").mkdir()
        for daemon in self.layout.daemons:
            for part in ("spool", "execute"):
                (self.folder / daemon.name / part).mkdir(parents=True)
        for name, text in (files | self.layout.files()).items():
            (self.folder / name).write_text(text.replace("include : ", f"include : {self.folder}/"))
        for name in self.layout.named("startd"):
            self.choices[name] = self._cleanup.enter_context(
                (self.folder / name / CHOICES).open("w")
            )
        for path in (*self.folder.rglob("*"), self.folder):
            self.own(path)

    def _as_run(self, daemon: str, argv: list[str]) -> dict[str, Any]:
        """Nothing of our own environment is passed on: _CONDOR_* variables are config."""
        environment = {
            "CONDOR_CONFIG": str(self.folder / f"{daemon}.conf"),
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": "/usr/bin:/bin",
        }
        how: dict[str, Any] = {"args": argv, "env": environment, "cwd": str(self.folder)}
        if os.geteuid() == 0:
            how |= {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": []}
        return how


def log_name(daemon: str, kind: str) -> str:
    return f"logs/{'' if daemon == kind else f'{daemon}.'}{_LOGS[kind]}"


@contextmanager
def private_pool(condor: Installation, layout: Layout) -> Iterator[PrivatePool]:
    """No daemon runs yet. On leaving, every process has ended and the folder is gone."""
    with ExitStack() as cleanup:
        yield PrivatePool(condor, layout, cleanup)


def _without_links(path: str, flags: int) -> int:
    """The folder is the daemons' account's, and we may be root."""
    return os.open(path, flags | os.O_NOFOLLOW)


def _account() -> pwd.struct_passwd:
    accounts = {each.pw_name: each for each in pwd.getpwall()}
    try:
        if os.geteuid():
            return pwd.getpwuid(os.geteuid())
        return accounts[next(name for name in _UNPRIVILEGED if name in accounts)]
    except (KeyError, StopIteration):
        raise BadInput("HTCondor needs an unprivileged account with a name to run as") from None
