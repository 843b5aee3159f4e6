"""What a change of config gives to each group and user, and takes from them."""

from dataclasses import dataclass

from protocol_model.analyses.outcomes.prediction import Prediction
from protocol_model.analyses.outcomes.ranges import Span


@dataclass(frozen=True)
class Shift:
    """In what one of them holds."""

    before: Span
    after: Span

    @property
    def change(self) -> Span:
        """The least and the most that it can gain. The ties of the two pools fall as they may."""
        if self.before == self.after:
            return 0, 0
        return self.after[0] - self.before[1], self.after[1] - self.before[0]


@dataclass(frozen=True)
class Comparison:
    before: Prediction
    groups: dict[str, Shift]
    users: dict[str, Shift]
    is_exact: bool


def compare(before: Prediction, after: Prediction) -> Comparison:
    """A group that only one of the configs has holds nothing under the other."""
    nothing = {"holds": (0, 0)}
    groups, users = (
        {
            name: Shift(old.get(name, nothing)["holds"], new.get(name, nothing)["holds"])
            for name in new | old
        }
        for old, new in (
            (before.ranges.groups, after.ranges.groups),
            (before.ranges.users, after.ranges.users),
        )
    )
    is_exact = all(each.ranges.exact and not each.gaps for each in (before, after))
    return Comparison(before, groups, users, is_exact)
