"""The schedd's and the startd's job transforms. (xform_utils.cpp)"""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.config import Origin
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.inputs.submit.macros import Line, Macros
from protocol_model.inputs.submit.statements import (
    FALSE,
    TRUE,
    Branches,
    Statement,
    both,
    condition,
    negated,
    read_statements,
)
from protocol_model.site.attributes import OF_A_JOB
from protocol_model.site.daemon import Daemon
from protocol_model.site.jobs.draft import Doubt, Draft, is_expression, literal
from protocol_model.site.jobs.partial import PartialAd, is_decided
from protocol_model.site.jobs.routes import as_statements

_HEADING = re.compile(r"(?i)(name|universe|requirements|transform)\s+(?![=:\s])(.*)")
_RULE = re.compile(
    r"(?i)(set|default|evalset|evalmacro|copy|rename|delete)\s+"
    r"(?:/((?:[^/\\]|\\.)*)/[imUg]*|([^\s]+?)[,=]?)(?:\s+(?:[=,]\s+)?(.*))?"
)
_BUILT_IN = {"islinux": "1", "iswindows": "0", "iterating": "0"}
_BUILT_IN |= {"isclusterad": "0", "latematerialization": "0"}


class Transform(NamedTuple):
    knob: str
    origin: Origin | None
    requirements: str
    statements: tuple[Statement, ...]


@lru_cache(maxsize=64)
def schedd_transforms(schedd: Daemon) -> tuple[Transform, ...]:
    return _read(schedd, "JOB") if schedd.release.has(changes.JOB_TRANSFORMS) else ()


@lru_cache(maxsize=64)
def execution_transforms(startd: Daemon) -> tuple[Transform, ...]:
    return (
        _read(startd, "JOB_EXECUTION") if startd.release.has(changes.EXECUTION_TRANSFORMS) else ()
    )


def _read(daemon: Daemon, prefix: str) -> tuple[Transform, ...]:
    """The daemon passes over one that is missing or malformed."""
    found = []
    for name in re.findall(r"[^,\s]+", daemon.text(f"{prefix}_TRANSFORM_NAMES") or ""):
        knob = f"{prefix}_TRANSFORM_{name}"
        text = (daemon.config.raw(knob, daemon.name) or "").strip()
        if daemon.config.is_conditional(knob, daemon.name):
            text = UNKNOWN
        elif text.startswith("[") and prefix == "JOB":
            text = UNKNOWN if daemon.depends_on(knob) else as_statements(daemon.text(knob) or "")
        requirements, statements = TRUE, []
        for each in read_statements(text if name.upper() != "NAMES" else "", Path(knob)):
            if each.name or not (heading := _HEADING.fullmatch(each.whole)):
                statements.append(each)
            elif heading[1].lower() == "requirements":
                requirements = heading[2]
            elif heading[1].lower() == "transform":
                break
        if statements and is_expression(requirements):
            found.append(Transform(knob, daemon.origin(knob), requirements, tuple(statements)))
    return tuple(found)


def transform(draft: Draft, transforms: tuple[Transform, ...], daemon: Daemon) -> None:
    ad = PartialAd(draft, daemon)
    apply_transforms(ad, transforms)
    ad.settle()


def apply_transforms(ad: PartialAd, transforms: tuple[Transform, ...]) -> None:
    run = _Run(ad)
    for each in transforms:
        try:
            run.apply(each)
        except (BadInput, re.error) as error:
            cause = error.cause if isinstance(error, BadInput) else "a pattern is not understood"
            ad.draft.doubt(Doubt(each.knob, each.origin, f"{each.knob} is not followed: {cause}."))


class _Run:
    """One job's way through a daemon's transforms, which share their macros."""

    def __init__(self, ad: PartialAd) -> None:
        self.ad, self.daemon, self.macros = ad, ad.daemon, Macros(self.look_up)
        self.guard = TRUE
        self.origin: Origin | None = None
        self.defined_under: dict[str, str] = {}

    def look_up(self, key: str) -> str | None:
        """$(MY.Name) is the attribute's text, and a string's content."""
        if not key.startswith("my."):
            is_unknown = self.daemon.depends_on(key)
            raw = UNKNOWN if is_unknown else self.daemon.config.raw(key, self.daemon.name)
            return _BUILT_IN.get(key, raw)
        is_there, text = self.ad.has(key[3:]), self.ad.text(key[3:])
        if is_there != TRUE or not is_decided(text):
            return None if is_there == FALSE else UNKNOWN
        return value if isinstance(value := literal(text), str) else text

    def apply(self, each: Transform) -> None:
        self.origin = each.origin
        if (applies := self.ad.holds(each.requirements)) == FALSE:
            return
        branches = Branches(self.test, applies)
        for name, line, _ in each.statements:
            self.enter(
                TRUE if name is None and line.text.lower().startswith("elif") else branches.guard
            )
            if (name is None and branches.follow(line)) or self.guard == FALSE:
                continue
            if name is None:
                self.obey(line)
            else:
                self.define(name, line)
        branches.finish()

    def enter(self, guard: str) -> None:
        """A macro that was defined under a condition is known only while that holds."""
        self.guard = guard
        for name, under in list(self.defined_under.items()):
            if guard != FALSE and not f"{guard} && ".startswith(f"{under} && "):
                self.macros.define(name, Line(UNKNOWN, Path(), None))
                del self.defined_under[name]

    def define(self, name: str, line: Line) -> None:
        self.macros.define(name, line)
        self.defined_under.pop(name.lower(), None)
        if self.guard != TRUE:
            self.defined_under[name.lower()] = self.guard

    def test(self, line: Line) -> str:
        def unknown(text: str) -> str:
            if found := re.fullmatch(r"(?i)defined\s+my\.(\w+)", text):
                is_empty = self.ad.holds(f'MY.{found[1]} =?= ""')
                return both(self.ad.has(found[1].lower()), negated(is_empty))
            return self.ad.either_way("if")

        return condition(line, self.macros, self.daemon.release, unknown)

    def obey(self, line: Line) -> None:
        if line.text.lower() == "transform":
            return
        if line.text == UNKNOWN:
            raise line.fault("the config does not decide its text")
        if not (rule := _RULE.fullmatch(line.text)):
            raise line.fault(
                "a line is no SET, DEFAULT, EVALSET, EVALMACRO, COPY, RENAME or DELETE"
            )
        verb, pattern, key = rule[1].lower(), rule[2], (rule[3] or "").lower()
        rest = self.macros.expand(line._replace(text=rule[4] or "")).strip()
        if verb in ("copy", "rename", "delete"):
            if UNKNOWN in rest:
                raise line.fault("the name of an attribute depends on the job")
            moves = {key: rest} if pattern is None else self.matching(pattern, rest, verb)
            for source, target in moves.items():
                self.move(verb, source, target.lower())
        elif not rule[4]:
            raise line.fault(f"a {verb.upper()} has no value, as when `=` stands for the space")
        elif UNKNOWN in rest or is_expression(rest):
            self.assign(verb, key, rest, line)

    def assign(self, verb: str, key: str, text: str, line: Line) -> None:
        if verb.startswith("eval") and UNKNOWN not in text:
            text = self.ad.evaluated(text)
        if verb == "evalmacro":
            value = literal(text) if UNKNOWN not in text and is_decided(text) else UNKNOWN
            self.define(key, line._replace(text=value if isinstance(value, str) else text))
            return
        guard = both(self.guard, negated(self.ad.has(key))) if verb == "default" else self.guard
        if UNKNOWN in text and not (text.count('"') == 2 and text[0] == text[-1] == '"'):
            guard = both(guard, self.ad.either_way("valid"))  # It may come to no expression.
        self.ad.set(key, text, guard, self.origin)

    def move(self, verb: str, source: str, target: str) -> None:
        if verb != "delete":
            if not re.fullmatch(r"[a-z_]\w*", target, re.A) or target == source:
                return
            guard = both(self.guard, self.ad.has(source))
            self.ad.set(target, self.ad.text(source), guard, self.origin)
        if verb != "copy" and self.ad.has(source) != FALSE:
            self.ad.remove(
                source,
                self.guard,
                self.origin,
                quietly=verb == "rename" and self.daemon.subsystem == "SCHEDD",
            )

    def matching(self, pattern: str, replacement: str, verb: str) -> dict[str, str]:
        """The attributes that a pattern finds, each with its new name."""
        draft = self.ad.draft
        keys = {*self.ad.named(), *(() if draft.is_whole else OF_A_JOB)}
        if self.daemon.subsystem == "STARTD":
            keys = self.ad.changed  # It works on an overlay, and a pattern sees only that.
        elif not draft.is_whole and verb != "delete":
            # Attributes that we have no name for may be copied over those that we know.
            shape = ".*".join(map(re.escape, re.split(r"\\\d", replacement.lower())))
            for key in sorted(keys):
                if re.fullmatch(shape, key) and is_decided(f"MY.{key}"):
                    self.ad.set(
                        key, UNKNOWN, both(self.guard, self.ad.either_way("copied")), self.origin
                    )
        names = (key for key in sorted(keys) if is_decided(f"MY.{key}"))
        found = filter(None, map(re.compile(pattern, re.IGNORECASE).search, names))
        return {each.string: _substituted(replacement, each) for each in found}


def _substituted(replacement: str, found: re.Match[str]) -> str:
    groups = {f"\\{number}": text or "" for number, text in enumerate([found[0], *found.groups()])}
    return re.sub(r"\\\d", lambda mark: groups.get(mark[0], mark[0]), replacement)
