"""Gives the real slots the trace's answers to its free choices."""

import re
from collections import defaultdict

from protocol_model.analyses.reproduce.steps import cues, policy
from protocol_model.analyses.reproduce.steps.reading import Reading, place_of
from protocol_model.analyses.reproduce.steps.stage import Cue


class Choices:
    def __init__(self, run: Reading) -> None:
        self.run = run
        self.first: dict[str, dict[str, bool]] = defaultdict(dict)
        """For each startd, those that are made as it starts."""
        self.lasting: dict[tuple[str, str], bool] = {}

    def cues(self, at: int, is_shown: bool) -> tuple[list[Cue], list[Cue]]:
        """The cues that give this step's answers, and those that take them back."""
        step, chosen, undone = self.run.steps[at], [], []
        usual = policy.AT_REST | policy.LASTING
        for knob, slot, answer in self.run.choices(at):
            startd, name = place_of(slot)
            attribute = policy.chosen(knob, int(re.sub(r"\D", "", name)))
            if step.action == "slot-starts":
                self.first[startd][attribute] = answer
            elif answer != self.lasting.get((startd, attribute), usual[knob]):
                chosen.append((startd, attribute, answer))
                undone += [] if knob in policy.LASTING else [(startd, attribute, not answer)]
            if knob in policy.LASTING:
                self.lasting[startd, attribute] = answer
        ends_startd = step.action == "daemon-shuts-itself-down"
        return _choose(chosen, not is_shown), [] if ends_startd else _choose(undone, True)


def _choose(answers: list[tuple[str, str, bool]], is_confirmed: bool) -> list[Cue]:
    by_startd: dict[str, dict[str, bool]] = defaultdict(dict)
    for startd, attribute, answer in answers:
        by_startd[startd][attribute] = answer
    return [cues.Choose(startd, each, is_confirmed) for startd, each in by_startd.items()]
