"""Relays that hold back what one daemon sends to another. They change no byte of it."""

import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

from protocol_model.analyses.reproduce.daemons.layout import LOOPBACK

_HEADER = 5
"""A flag and a length come before each packet."""
_LONGEST_GREETING = 1 << 16


class Command(IntEnum):
    """condor_commands.h"""

    QUERY_STARTD_PVT_ADS = 10
    QUERY_ANY_ADS = 48
    QUERY_MULTIPLE_ADS = 53
    QUERY_MULTIPLE_PVT_ADS = 54
    NEGOTIATE = 416
    MATCH_INFO = 440
    REQUEST_CLAIM = 442
    RELEASE_CLAIM = 443
    ACTIVATE_CLAIM = 444


PRIVATE_QUERY = frozenset({Command.QUERY_STARTD_PVT_ADS})
PUBLIC_QUERY = frozenset(
    {Command.QUERY_ANY_ADS, Command.QUERY_MULTIPLE_ADS, Command.QUERY_MULTIPLE_PVT_ADS}
)


@dataclass(eq=False)
class Call:
    """One connection. Its first packet has the command, sender and session in the clear."""

    client: socket.socket
    port: int
    began: float = field(default_factory=time.monotonic)
    sender: str = ""
    """The daemon that calls, if it says so."""
    command: int = 0
    session: bytes = b""
    waiting: bytearray = field(default_factory=bytearray)
    server: socket.socket | None = None
    received: int = 0
    is_held: bool = False
    is_answered: bool = False
    is_held_once_answered: bool = False
    has_ended: bool = False
    """The client has no more to send."""
    is_over: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def pass_on(self, up_to: int | None = None) -> None:
        """Deliver what waits: all of it, or the connection's first `up_to` bytes."""
        with self.lock:
            left = 0 if up_to is None else self.received - up_to
            count = max(0, len(self.waiting) - left)
            try:
                if self.server is None:
                    self.server = socket.create_connection((LOOPBACK, self.port))
                    _in_background(partial(self._answer, self.server))
                self.server.sendall(self.waiting[:count])
                del self.waiting[:count]
                if self.has_ended and not self.waiting:
                    self.server.shutdown(socket.SHUT_WR)
            except OSError:
                self.end()

    def release(self) -> None:
        self.is_held = self.is_held_once_answered = False
        self.pass_on()

    def end(self) -> None:
        self.is_over = True
        for each in filter(None, (self.client, self.server)):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _answer(self, server: socket.socket) -> None:
        with suppress(OSError):
            while data := server.recv(1 << 16):
                self.is_answered = True
                self.is_held |= self.is_held_once_answered
                self.client.sendall(data)
        self.end()


class Relay:
    def __init__(self, listener: socket.socket, port: int) -> None:
        self.calls: list[Call] = []
        self.holds: frozenset[int] = frozenset()
        """The commands whose calls wait to be released."""
        self.spares: set[tuple[int, bytes]] = set()
        """A call with one of these commands and sessions does not wait."""
        self.interrupts: int | None = None
        """A call with this command is held as soon as it has had an answer."""
        self.is_paused = False
        """Whether everything waits, on old connections too."""
        self._listener, self._port = listener, port
        listener.listen()
        _in_background(self._accept)

    def held(self, *commands: int) -> list[Call]:
        waiting = (each for each in self.calls if each.is_held and not each.is_over)
        return sorted((c for c in waiting if c.command in commands), key=lambda call: call.began)

    def spare(self, command: int, session: bytes) -> None:
        self.spares.add((command, session))
        for call in self.held(command):
            if call.session == session:
                call.release()

    def interrupt(self, command: int | None) -> None:
        """From its next answer on, each call with this command is held. None lets them go on."""
        for call in list(self.calls):
            if call.command == self.interrupts:
                call.release()
            call.is_held_once_answered = call.command == command
        self.interrupts = command

    def resume(self) -> None:
        self.is_paused = False
        for call in list(self.calls):
            if not call.is_held and not call.is_over:
                call.pass_on()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        for call in list(self.calls):
            call.end()
            for each in filter(None, (call.client, call.server)):
                each.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                _in_background(partial(self._read, Call(self._listener.accept()[0], self._port)))

    def _read(self, call: Call) -> None:
        with suppress(OSError):
            data = call.client.recv(_HEADER, socket.MSG_WAITALL)
            length = min(int.from_bytes(data[1:]), _LONGEST_GREETING)
            data += call.client.recv(length, socket.MSG_WAITALL)
            if command := re.search(rb"(?<![A-Za-z])Command = (\d+)\0", data):
                call.command = int(command[1])
            if session := re.search(rb"(?<![A-Za-z])Sid = ([^\0]*)", data):
                call.session = session[1]
            if sender := re.search(rb"ServerCommandSock = [^\0]*alias=(\w+)", data):
                call.sender = sender[1].decode()
            is_spared = (call.command, call.session) in self.spares
            call.is_held = call.command in self.holds and not is_spared
            call.is_held_once_answered = call.command == self.interrupts
            self.calls.append(call)
            while data:
                with call.lock:
                    call.waiting += data
                    call.received += len(data)
                self._forward(call)
                data = call.client.recv(1 << 16)
        call.has_ended = True
        self._forward(call)

    def _forward(self, call: Call) -> None:
        if not (call.is_held or self.is_paused or call.is_over):
            call.pass_on()


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
