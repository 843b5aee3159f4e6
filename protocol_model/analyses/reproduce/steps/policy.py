"""Real expressions for an abstract pool's policy.

Jobs carry their class in JobClass. A free choice reads an attribute of the slot, which is changed
just before the step that relies on it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from protocol_model.analyses.reproduce.daemons.layout import DOMAIN
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.inputs.classad.syntax import spell
from protocol_model.protocol import policy
from protocol_model.protocol.pool import Answer, JobClass, PolicyForJob, Pool, SlotClass
from protocol_model.protocol.vocabulary import Layout, Retirement

AT_REST = {
    "START": True,
    "PREEMPT": False,
    "SUSPEND": False,
    "CONTINUE": False,
    "KILL": False,
    "DAEMON_SHUTDOWN": False,
    "DAEMON_SHUTDOWN_FAST": False,
}
"""The answers that move no slot. The startd polls, so they hold between the steps that differ."""
LASTING = {"IS_OWNER": False, "WANT_SUSPEND": False, "WANT_VACATE": True, "WANT_HOLD": False}
"""These keep the last answer that the trace gave."""
ANSWERED = {
    *AT_REST, *LASTING, "RANK", "MAXJOBRETIREMENTTIME", "CLAIM_WORKLIFE", "PREEMPTION_REQUIREMENTS"
}  # fmt: skip
"""The knobs that the real pool gets from the trace's answers, and not from its config."""

_MEMORY_PER_CPU = 1024
RETIREMENT = {Retirement.OVER: 0, Retirement.WITHIN_VACATE_TIME: 500, Retirement.PROTECTED: 86400}
"""The vacate time is at its default of 600 s."""
RETIREMENT_OF = "Chosen_Retirement_"
"""With a job's cluster, the attribute that overrides its retirement time."""


def chosen(knob: str, slot_id: int) -> str:
    return f"Chosen_{knob}_{slot_id}"


class MachinePolicy:
    def __init__(self, pool: Pool, classes: Sequence[str], first: Mapping[str, bool]) -> None:
        """`first` has the choices that are made as the slots start."""
        self.pool, self.first = pool, first
        self.whole: list[SlotClass] = []
        self.places: dict[str, tuple[int, SlotClass]] = {}
        for each in map(pool.slot_class, classes):
            is_cut = each.layout is Layout.DYNAMIC
            self.whole += [] if is_cut else [each]
            test = f"SlotID == {len(self.whole)}" + " && DynamicSlot =?= true" * is_cut
            self.places = {test: (len(self.whole), each), **self.places}
            if each.num_claims:
                raise CannotStage("a consumption policy's list of claim ids cannot be staged")

    def knobs(self) -> dict[str, str]:
        cpus = [each.cpus or self._largest_job for each in self.whole]
        knobs = {"NUM_CPUS": str(sum(cpus)), "MEMORY": str(sum(cpus) * _MEMORY_PER_CPU)}
        for n, (each, count) in enumerate(zip(self.whole, cpus, strict=True), 1):
            knobs[f"SLOT_TYPE_{n}"] = f"cpus={count}, memory={count * _MEMORY_PER_CPU}"
            knobs[f"NUM_SLOTS_TYPE_{n}"] = "1"
            knobs[f"SLOT_TYPE_{n}_PARTITIONABLE"] = spell(each.layout is Layout.PARTITIONABLE)
        for question in (*policy.ABOUT_SLOTS, *policy.ABOUT_JOBS):
            if question.name in AT_REST | LASTING:
                knobs[question.name] = self._expression(question)
        first = self._by_job(lambda _, t: str(RETIREMENT[t.retirement or Retirement.OVER]), "0")
        return knobs | {
            "RANK": self._by_job(lambda _, treats: str(treats.rank), "0"),
            "MAXJOBRETIREMENTTIME": f'eval(strcat("{RETIREMENT_OF}", TARGET.ClusterId)) ?: {first}',
        }

    def accepted_by(self, job: JobClass) -> str:
        """The job's Requirements."""

        def text(slot: SlotClass) -> str:
            return spell(slot.treats[job.name].answers.get("Requirements") is not Answer.NO)

        return cases({test: text(slot) for test, (_, slot) in self.places.items()})

    def may_preempt(self, job: JobClass, victim: str) -> str:
        def text(slot: SlotClass) -> str:
            answer = slot.treats[job.name].may_preempt.get(victim, Answer.NO)
            return spell(answer is not Answer.NO)

        return cases({test: text(slot) for test, (_, slot) in self.places.items()})

    @property
    def _largest_job(self) -> int:
        return max(1, *(each.cpus for each in self.pool.job_classes))

    def _expression(self, question: policy.Question) -> str:
        name = question.name

        def text(slot_id: int, answers: Mapping[str, Answer]) -> str:
            answer = answers.get(name, question.default)
            if answer is Answer.EITHER:
                attribute = chosen(name, slot_id)
                first = self.first.get(attribute, (AT_REST | LASTING)[name])
                return f"({attribute} ?: {spell(first)})"
            is_open = name == "START" and answers.get("START_IS_FALSE", Answer.NO) is Answer.NO
            return "undefined" if answer is Answer.NO and is_open else answer.value

        def for_job(slot_id: int, treats: PolicyForJob) -> str:
            during = {
                f"Activity == {spell(activity.value)}": text(slot_id, {**treats.answers, **answers})
                for activity, answers in treats.by_activity.items()
            }
            return cases(during | {"": text(slot_id, treats.answers)})

        if question in policy.ABOUT_SLOTS:
            return cases({test: text(n, slot.answers) for test, (n, slot) in self.places.items()})
        return self._by_job(for_job, question.default.value if name == "START" else None)

    def _by_job(self, text: Callable[[int, PolicyForJob], str], without: str | None) -> str:
        """`without` is the value when there is no job, if that matters."""

        def on(slot_id: int, slot: SlotClass) -> str:
            texts = {
                is_of(self.pool, j): text(slot_id, slot.treats[j.name])
                for j in self.pool.job_classes
            }
            is_uniform = len(set(texts.values())) == 1 and without != "true"
            return cases(texts if without is None or is_uniform else texts | {"": without})

        return cases({test: on(*place) for test, place in self.places.items()})


def is_of(pool: Pool, job: JobClass) -> str:
    return f"TARGET.JobClass =?= {pool.job_classes.index(job) + 1}"


def by_machine(texts: Mapping[str, str]) -> str:
    return cases({f'Machine == "{name}.{DOMAIN}"': text for name, text in texts.items()})


def preemption_requirements(pool: Pool, machines: Mapping[str, MachinePolicy]) -> str:
    def against_each(job: JobClass) -> Iterable[tuple[str, str]]:
        for victim in pool.submitters:
            test = f'splitUserName(MY.AccountingGroup)[0] =?= "{victim}"'
            yield test, by_machine({n: m.may_preempt(job, victim) for n, m in machines.items()})

    return cases({is_of(pool, job): cases(dict(against_each(job))) for job in pool.job_classes})


def cases(texts: Mapping[str, str]) -> str:
    """The text of the first test that holds. The last test is taken to hold."""
    *tested, (_, expression) = texts.items()
    for test, text in reversed(tested):
        if text != expression:
            expression = f"ifThenElse({test}, {text}, {expression})"
    return expression
