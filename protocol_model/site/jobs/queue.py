"""From a submit file to the jobs in the queue. Equal jobs are made once, and counted."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.inputs.submit.reader import Queue, read_submit
from protocol_model.site.account import Question
from protocol_model.site.attributes import OF_A_SLOT
from protocol_model.site.daemon import Daemon
from protocol_model.site.jobs.commands import extended_commands
from protocol_model.site.jobs.description import JOB_NUMBERS, Description, origin_of
from protocol_model.site.jobs.draft import Doubt, Draft
from protocol_model.site.jobs.job import Job
from protocol_model.site.jobs.schedd import queued
from protocol_model.site.jobs.submit import base_ad, force_site_attributes, job_ad

MAX_DIFFERENT_JOBS = 100_000
MAX_RUNS = 2_000_000
"""Of equal jobs that follow each other."""

_OWN_LIMITS = """maxjobretirementtime jobmaxvacatetime killsigtimeout niceuser periodichold
    periodicremove periodicvacate timerremove allowedjobduration allowedexecuteduration"""
_BUILT_IN = {"islinux": "1", "iswindows": "0", "jobid": "$(ClusterId).$(ProcId)"}
_BUILT_IN |= {"request_cpus": "$(RequestCpus)", "request_memory": "$(RequestMemory)"}
_BUILT_IN |= dict.fromkeys((*JOB_NUMBERS, "row", "itemindex"), "0")
_BUILT_IN |= dict.fromkeys(
    ("cluster", "clusterid", "day", "month", "year", "submit_time", "submit_file", "node"), UNKNOWN
)
_FROM_CONFIG = ("arch", "opsys", "opsysandver", "opsysmajorver", "opsysver", "spool")
_EXPRESSION = re.compile(r"my\.|requ|rank|periodic|on_exit|allowed_|.*_time$|.*_expr$")
_AT_MATCH = re.compile(r"\$\$\((\[|\w+(?=\)))")


def any_job(
    submit: Daemon, schedd: Daemon, given: Iterable[tuple[str, str]] = (), owner: str = UNKNOWN
) -> Job:
    """Any job that this schedd takes, if the job sets no limit to its own running but for what
    is among the attributes that it is `given`."""
    site = base_ad(submit)
    force_site_attributes(site, submit)
    if site.value("NiceUser"):
        site.default("MaxJobRetirementTime", "0")
    draft = Draft(is_whole=False)
    if not submit.release.has(changes.NICE_USER_IS_A_GROUP):
        draft.set("NiceUser", "false")
    for key in filter(site.has, _OWN_LIMITS.split()):
        draft.set(key, site.ad.get(key, UNKNOWN), site.origins.get(key))
    for gap in (each for question in Question for each in Job.of(site).gaps(question)):
        if not draft.has(gap.name):  # With an origin, it is a gap for the same questions here.
            draft.set(gap.name, UNKNOWN, gap.origin)
    draft.absent = frozenset(_OWN_LIMITS.split())
    for name, text in given:
        draft.set(name, text)
    return queued(draft, schedd, owner, None)


def read_jobs(
    path: Path, submit: Daemon, schedd: Daemon, owner: str | None, readers: Iterable[Daemon] = ()
) -> list[Job]:
    """The file's jobs in the order of the queue. `owner` is the Unix account, if it is known.

    The names of files, the arguments and the like are left open, unless an expression of the job's
    or a knob of these daemons or of the `readers` names them.
    """

    def built_in(key: str) -> str | None:
        if key not in _FROM_CONFIG:
            return _BUILT_IN.get(key)
        return (
            UNKNOWN if submit.depends_on(key) and key not in _FROM_CONFIG[:2] else submit.text(key)
        )

    def template(name: str) -> str | None:
        is_listed = name in map(str.lower, submit.items("SUBMIT_TEMPLATE_NAMES"))
        return _template(submit, name) if is_listed else None

    reads = frozenset[str]().union(*map(_named_in_config, [submit, schedd, *readers]))
    maker = _Maker(submit, schedd, owner or UNKNOWN, reads)
    for queue in read_submit(path, submit.release, built_in, template):
        maker.add(queue)
    if not maker.runs:
        raise BadInput("no queue line submits a job", path)
    return [replace(job, count=count) for job, count in maker.runs]


def _template(submit: Daemon, name: str) -> str:
    """Macros that the config defines are filled in, and the others left to the submit file."""

    def of_config(found: re.Match[str]) -> str:
        is_defined = submit.config.raw(found[1], submit.name)
        return (
            UNKNOWN
            if submit.depends_on(found[1])
            else (is_defined and submit.text(found[1])) or found[0]
        )

    text = submit.config.raw(f"SUBMIT_TEMPLATE_{name}", submit.name) or ""
    return re.sub(r"(?<!\$)\$\(([A-Za-z_]\w*)(?::[^()]*)?\)", of_config, text)


@lru_cache(maxsize=64)
def _named_in_config(daemon: Daemon) -> frozenset[str]:
    texts = (daemon.config.raw(knob, daemon.name) or "" for knob in daemon.knobs)
    return frozenset[str]().union(*map(_words, texts))


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?<![\w/])[a-z_]\w*", re.sub(r"\$\(\w+\)", " ", text.lower())))


class _Maker:
    def __init__(self, submit: Daemon, schedd: Daemon, owner: str, reads: frozenset[str]) -> None:
        self.submit, self.schedd, self.owner, self.reads = submit, schedd, owner, reads
        self.base, self.extended = base_ad(submit), extended_commands(schedd)
        self.runs: list[tuple[Job, int]] = []
        self.executable: object = None
        self.process = self.steps = self.different = 0
        self.made: dict[tuple[str, ...], dict[object, Job]] = {}
        """By the variables that they were made from, and then by the values of those."""

    def add(self, queue: Queue) -> None:
        lines, items = queue.macros.lines, queue.items
        executable = [lines[key].text for key in ("executable", "cmd") if key in lines]
        if executable != self.executable:
            self.executable, self.process = executable, 0
        self.made.clear()
        named = (_words(line.text) for key, line in lines.items() if _EXPRESSION.match(key))
        reads = self.reads.union(*named)
        for index, item in items.items:
            variables = items.variables(item) | {"itemindex": str(index), "row": str(index)}
            step = 0
            while step < items.jobs_each:
                numbers = dict(
                    zip(JOB_NUMBERS, map(str, (step, self.process, self.process)), strict=True)
                )
                is_first = self.process == 0
                job, used = self.job(Description(queue, numbers | variables, self.submit, reads))
                count = 1 if is_first or numbers.keys() & used else items.jobs_each - step
                self.append(job, count, queue)
                step += count
                self.process += count

    def job(self, description: Description) -> tuple[Job, tuple[str, ...]]:
        def values(names: tuple[str, ...]) -> object:
            return description.url_schemes, *map(description.variables.get, names)

        for used, made in self.made.items():
            if job := made.get(values(used)):
                return job, used
        self.different += 1
        if self.different > MAX_DIFFERENT_JOBS:
            raise description.queue.line.fault(f"more than {MAX_DIFFERENT_JOBS:,} jobs may differ")
        draft = job_ad(self.base, description, self.owner, self.extended)
        _add_doubts(draft, description.queue)
        job = queued(draft, self.schedd, self.owner, origin_of(description.queue.line))
        used = tuple(sorted(description.used))
        if self.process:
            self.made.setdefault(used, {})[values(used)] = job
        else:  # Every later job starts from the first of a cluster, in later clusters too.
            self.base = replace(draft, doubts=())
        return job, used

    def append(self, job: Job, count: int, queue: Queue) -> None:
        self.steps += 1
        if self.steps > MAX_RUNS:
            raise queue.line.fault(f"more than {MAX_RUNS:,} jobs are described one by one")
        last, earlier = self.runs[-1] if self.runs else (None, 0)
        if last and (last is job or _content(last) == _content(job)):
            self.runs[-1] = last, earlier + count
        else:
            self.runs.append((job, count))


def _content(job: Job) -> object:
    return job.ad, job.open, job.is_whole, job.doubts, job.admitted


def _add_doubts(draft: Draft, queue: Queue) -> None:
    if not queue.items.are_known:
        sentence = "No file here matches this queue line, so the number of its jobs is not known."
        draft.doubt(Doubt("queue", origin_of(queue.line), sentence, only_allocation=True))
    for line in queue.macros.lines.values():
        names = _AT_MATCH.findall(line.text) if "$$(" in line.text else ()
        if any(name.lower() not in OF_A_SLOT for name in names):
            sentence = "The job goes on hold if its machine cannot fill in this $$()."
            draft.doubt(Doubt("$$()", origin_of(line), sentence, only_allocation=True))
