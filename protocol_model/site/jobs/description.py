"""The commands in force for one job of a submit file."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from protocol_model.history.release import Change
from protocol_model.inputs.classad.parser import ExpressionTooLarge, NotAnExpression
from protocol_model.inputs.config import Origin
from protocol_model.inputs.submit.functions import UNKNOWN, boolean
from protocol_model.inputs.submit.macros import Line
from protocol_model.inputs.submit.reader import Queue
from protocol_model.site.daemon import Daemon
from protocol_model.site.jobs.draft import literal

JOB_NUMBERS = ("step", "process", "procid")
_MAY_HAVE_URLS = (
    ("transfer_input_files", "transferinputfiles"),
    ("output_destination", "outputdestination"),
    ("transfer_output_remaps", "transferoutputremaps"),
)
_URL = re.compile(r"""(?:^|[,=])[\s"]*(?:[\w.-]+\+)?([A-Za-z][\w.-]*)://""")

Value = TypeVar("Value")


@dataclass
class Description:
    """It notes which of the queue line's variables the job's ad was made from."""

    queue: Queue
    variables: dict[str, str]
    submit: Daemon
    reads: Collection[str]
    """The attributes, in lower case, that some expression names."""
    used: set[str] = field(default_factory=set)
    container: str = ""
    """The word docker or container for such a job, once its universe is set."""
    image_needs: str = UNKNOWN
    """What a machine must have to run the container's image, such as HasSIF."""

    def __iter__(self) -> Iterator[str]:
        return iter(self.queue.macros.lines | self.variables)

    def has(self, change: Change) -> bool:
        return self.submit.release.has(change)

    def unexpanded(self, *commands: str) -> Line | None:
        """The first of these that is defined, unless it is empty."""
        for command in commands:
            if command in self.variables:
                return self.queue.line._replace(text=f"$({command})")
            if line := self.queue.macros.lines.get(command):
                return line if line.text else None
        return None

    def get(self, *commands: str) -> Line | None:
        if not (line := self.unexpanded(*commands)) or "$" not in line.text:
            return line
        text = self.queue.macros.expand(line, self.variables, self.used).strip()
        return line._replace(text=text) if text else None

    def varies(self, command: str) -> bool:
        """Whether its value may differ between the jobs of the queue line."""
        used: set[str] = set()
        if line := self.unexpanded(command):
            self.queue.macros.expand(line, self.variables, used)
        return bool(used)

    def known(self, *commands: str) -> Line | None:
        """For a command that decides which attributes there are."""
        if (line := self.get(*commands)) and UNKNOWN in line.text:
            raise line.fault(f"{commands[0]} depends on the environment or on chance")
        return line

    def is_on(self, *commands: str) -> bool:
        line = self.known(*commands)
        return bool(line and converted(boolean, line, commands[0], "True or False"))

    @cached_property
    def url_schemes(self) -> tuple[str, ...]:
        """Those of the files to transfer. The job's number counts only if it may be a whole URL."""
        lines = [self.unexpanded(*commands) for commands in _MAY_HAVE_URLS]
        if not self.unexpanded("transfer_container") or self.is_on("transfer_container"):
            lines.append(self.unexpanded("container_image", "containerimage"))
        blurred = self.variables | dict.fromkeys(JOB_NUMBERS, UNKNOWN)
        found: set[str] = set()
        for line in filter(None, lines):
            text = self.queue.macros.expand(line, blurred)
            if re.search(r"(^|[,=])\s*\0\s*($|[,;:])", text):
                text = self.queue.macros.expand(line, self.variables, self.used)
            found.update(_URL.findall(text) if "://" in text else ())
        return tuple(sorted(found - {"docker", "oras"}, key=str.lower))


def origin_of(line: Line) -> Origin:
    return Origin(str(line.file), line.number or 0)


def converted(convert: Callable[[str], Value], line: Line, command: str, wanted: str) -> Value:
    try:
        return convert(line.text)
    except (ValueError, OverflowError):
        raise line.fault(f"{command} must be {wanted}") from None


def expression(line: Line, command: str) -> str:
    try:
        if UNKNOWN not in line.text:
            literal(line.text)
    except NotAnExpression:
        raise line.fault(f"{command} is not a ClassAd expression") from None
    except ExpressionTooLarge as error:
        raise line.fault(f"{command}: {error.cause}") from None
    return line.text


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
