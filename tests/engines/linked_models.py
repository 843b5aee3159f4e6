"""Small random models whose sorts are tied together by tables and by cells that hold members."""

import random

from protocol_model.spec import (
    Event,
    Instance,
    Model,
    Safety,
    Sort,
    Table,
    Variable,
    action,
    at,
    exists,
    in_state,
    require,
)
from protocol_model.spec.definition import define
from protocol_model.spec.system import System

Desk, Task, Team = Sort("Desk"), Sort("Task"), Sort("Team", bounded=True)
team = Table("team", Team, Task)
welcome = Table("welcome", bool, Desk, Team)
seat = Variable("seat", Desk, Task)
busy = Variable("busy", bool, Desk)
used = Variable("used", bool, Desk, Team)
turn = Variable("turn", Team)
guest = Variable("guest", Task, Desk)
done = Event("done", Desk, Task)

CONDITIONS = [
    lambda d, t: busy[d],
    lambda d, t: seat[t] == d,
    lambda d, t: seat[t],
    lambda d, t: busy[seat[t]],
    lambda d, t: used[d, team[t]],
    lambda d, t: welcome[d, team[t]],
    lambda d, t: turn.value == team[t],
    lambda d, t: exists(Task, lambda other: other != t and seat[other] == d),
]
EFFECTS = [
    lambda d, t: seat.__setitem__(t, d),
    lambda d, t: seat.reset(t),
    lambda d, t: busy.__setitem__(d, not busy[d]),
    lambda d, t: used.__setitem__((d, team[t]), True),
    lambda d, t: turn.__setitem__((), team[t]),
    lambda d, t: guest.__setitem__(d, t),
]


def condition(rng, size):
    parts = [(test, rng.random() < 0.6) for test in rng.sample(CONDITIONS, size)]
    return lambda d, t: all(bool(test(d, t)) == wanted for test, wanted in parts)


def step(number, guard, effects):
    def body(d, t):
        require(guard(d, t))
        for effect in effects:
            effect(d, t)
        done(d, t)

    body.__name__ = f"step_{number}"
    return action(Desk, Task, by="worker")(body)


def office(actions, desks, teams, properties=(), unwelcome=()):
    """`teams` has each task's team."""
    sizes = {Desk: desks, Task: len(teams), Team: max(teams)}
    members = {sort: [f"{sort.name}{n}" for n in range(size)] for sort, size in sizes.items()}
    tables = {team: lambda t: teams[t - 1], welcome: lambda *pair: pair not in unwelcome}
    instance = Instance(members, tables=tables)
    return System(define(Model(actions), instance, properties))


def linked_system(seed):
    rng = random.Random(seed)
    actions = [
        step(n, condition(rng, rng.randrange(2)), rng.sample(EFFECTS, rng.randint(1, 2)))
        for n in range(rng.randint(3, 4))
    ]
    situations = [
        rng.choice([in_state(Desk, Task), at(done)])(condition(rng, size)) for size in (3, 4, 1, 2)
    ]
    never = in_state()(lambda: False)
    properties = [Safety(f"p{n}", "", [each], never) for n, each in enumerate([*situations, never])]
    teams = rng.choice([(1, 1, 1), (1, 2), (1, 2, 1, 2), (1, 2, 3), (1, 1, 2)])
    unwelcome = rng.choice([(), (), [(1, 1)], [(1, 1), (2, 2)], [(1, 2), (2, 3), (3, 1)]])
    return office(actions, rng.choice([2, 3]), teams, properties, unwelcome)
