"""Carries out a config's statements for one daemon. It has no way to run a command."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.inputs.config import templates
from protocol_model.inputs.config.conditions import ALWAYS, NEVER, Truth, decide
from protocol_model.inputs.config.files import Files
from protocol_model.inputs.config.functions import BadMacro
from protocol_model.inputs.config.macros import Entry, Macros
from protocol_model.inputs.config.origin import Origin, refusal
from protocol_model.inputs.config.source import Line, Source
from protocol_model.inputs.config.stand_ins import TEMPLATE
from protocol_model.spec.deadline import stop_if_late

MAX_INCLUDE_DEPTH = 19  # HTCondor's own

_KNOB = re.compile(r"[\w./]+", re.ASCII)


class _If(NamedTuple):
    in_force: Truth
    remains: Truth | None
    """Whether a later branch is reached. None after the `else`."""


class Interpreter:
    def __init__(self, macros: Macros, files: Files) -> None:
        self.macros, self._files, self._release = macros, files, files.release
        self._including: list[Source] = []

    def run(self, source: Source, outer: Truth = ALWAYS) -> None:
        self._files.note(source)
        self._including.append(source)
        self.run_lines(source.lines, outer)
        self._including.pop()

    def run_lines(self, lines: Sequence[Line], outer: Truth = ALWAYS) -> None:
        ifs = [_If(outer, None)]
        for line in lines:
            stop_if_late()
            try:
                if line.kind in ("if", "elif", "else", "endif"):
                    self._branch(line, ifs)
                elif line.kind == "unclosed":
                    raise refusal("this `@=` value has no closing `@` line", line.origin)
                elif ifs[-1].in_force.is_possible:
                    self._carry_out(line, ifs[-1].in_force)
            except BadMacro as error:
                raise refusal(f"this line {error}", line.origin) from None
        if len(ifs) > 1:
            raise refusal("an `if` has no `endif` before the end of the file", lines[-1].origin)

    def apply_auto_use(self) -> None:
        """(condor_config.cpp: do_smart_auto_use)"""
        known = {*self.macros.defaults, *self.macros.entries}
        for key in sorted(key for key in known if key.startswith("AUTO_USE_")):
            category, _, name = key.removeprefix("AUTO_USE_").partition("_")
            origin = (self.macros.lookup(key) or Entry(key, "")).origin
            if not templates.exists(category, name, self._release):
                continue
            try:
                truth = decide(f"$({key})", self.macros, self._release)
                if truth.is_possible and not (origin and self._files.passes_over(origin)):
                    self._use(category, name, origin, truth)
            except BadMacro as error:
                raise refusal(f"{key} {error}", origin) from None

    def _branch(self, line: Line, ifs: list[_If]) -> None:
        if line.kind != "if" and len(ifs) == 1:
            raise refusal(f"this `{line.kind}` has no `if`", line.origin)
        reached = ifs[-1].in_force if line.kind == "if" else ifs.pop().remains
        if line.kind == "endif":
            return
        if reached is None:
            raise refusal(f"this `{line.kind}` comes after the `else`", line.origin)
        if line.kind == "else":
            ifs.append(_If(reached, None))
            return
        truth = decide(line.value, self.macros, self._release) if reached.is_possible else NEVER
        ifs.append(_If(reached.and_also(truth), reached.and_also(truth.negated())))

    def _carry_out(self, line: Line, in_force: Truth) -> None:
        if line.kind == "=":
            self._assign(line.name, line.value, line.origin, in_force)
        elif line.kind.startswith("+"):
            self._append(line, in_force)
        elif line.kind == "malformed":
            raise refusal(line.value, line.origin)
        elif line.kind == "warning" or self._files.passes_over(line.origin):
            pass
        elif line.kind == "use":
            self._use(self.macros.expand(line.name).text, line.value, line.origin, in_force)
        elif line.kind == "include":
            self._include(line, in_force)
        elif in_force.holds:
            raise refusal("the config stops itself here with an `error` statement", line.origin)

    def _assign(self, name: str, raw: str | None, origin: Origin | None, in_force: Truth) -> None:
        """A value that is not known, or that other machines may get, only marks the knob."""
        causes = in_force.depends_on
        if "$" in name:
            found = self.macros.expand(name)
            name, causes = found.text, causes | found.depends_on
        if not _KNOB.fullmatch(name):
            raise refusal("a knob's name may have only letters, digits, _ and .", origin)
        if raw is not None and in_force.holds:
            self.macros.assign(Entry(name, raw, origin, causes))
        else:
            self.macros.mark(name, origin, causes if raw is not None else causes | {TEMPLATE})

    def _append(self, line: Line, in_force: Truth) -> None:
        if not self._release.has(changes.CONFIG_APPENDS):
            raise refusal(
                f"HTCondor {self._release} has no `{line.kind}`, and would drop the value so far; "
                f"if you run {Release(changes.CONFIG_APPENDS.since)} or later, give --release",
                line.origin,
            )
        sign = line.kind[1:-1]
        separator = f" {sign} " if len(sign) == 2 else sign or " "
        old = self.macros.lookup(line.name) or Entry(line.name, "")
        raw = old.raw + separator + line.value if old.raw else line.value
        self._assign(line.name, raw, line.origin, in_force.and_also(Truth(True, old.depends_on)))

    def _use(self, category: str, uses: str, origin: Origin | None, in_force: Truth) -> None:
        undecided = set(in_force.depends_on)

        def holds(condition: str) -> bool:
            truth = decide(condition, self.macros, self._release)
            undecided.update(truth.depends_on)
            return truth.holds

        try:
            for name, raw in templates.settings(category, uses, self._release, holds):
                self._assign(name, raw, origin, Truth(in_force.holds, frozenset(undecided)))
            if in_force.holds:
                self._files.newer_templates += templates.newer_than(self._release, category, uses)
        except templates.NoSuchTemplate as error:
            if in_force.holds:
                raise refusal(str(error), origin) from None
        except templates.NotModelled as error:
            assert origin, "a template that a release uses unasked is modelled"
            self._files.leave_unread(str(error), origin, "is a template that is not modelled")

    def _include(self, line: Line, in_force: Truth) -> None:
        words = [word for word in line.name.lower().split() if word not in ("ifexist", "ifexists")]
        name = self.macros.expand(line.value)
        if not in_force.holds:
            cause = f"is in an `if` that rests on {' and '.join(sorted(in_force.depends_on))}"
            self._files.leave_unread("This include", line.origin, cause)
        elif words[:1] in (["command"], ["output"]) or name.text.endswith("|"):
            raise self._files.command_refusal(line.origin)
        elif words:
            raise refusal(
                "only `include : FILE` and `include ifexist : FILE` are read", line.origin
            )
        elif path := self._files.find(name.text, name, line.origin, "include"):
            if len(self._including) > MAX_INCLUDE_DEPTH:
                cycle = path.resolve() in (each.path.resolve() for each in self._including)
                cause = "the file includes itself" if cycle else "includes nest too deep"
                raise refusal(cause, line.origin)
            self.run(self._files.source(path), in_force)
