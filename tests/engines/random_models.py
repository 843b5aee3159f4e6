"""Small random models that use every construct of the language, and a naive judge for them."""

import random
from enum import Enum

from hypothesis import strategies as st

from protocol_model.spec import (
    Event,
    Fairness,
    Instance,
    Liveness,
    Model,
    NeverStuck,
    Range,
    Safety,
    Sort,
    Table,
    Variable,
    action,
    at,
    choose,
    each,
    exists,
    forall,
    in_state,
    ite,
    only_finitely_often,
    require,
    total,
)
from protocol_model.spec.definition import define
from protocol_model.spec.interpreter import State
from protocol_model.spec.properties import Watch
from protocol_model.spec.system import System

Node, Level = Sort("Node"), Range("Level")
Colour = Enum("Colour", {name: name for name in ("red", "green", "blue")})
colour = Variable("colour", Colour, Node)
flag = Variable("flag", bool, Node)
owner = Variable("owner", Node)
level = Variable("level", Level)
special = Table("special", bool, Node)
touched = Event("touched", Node)


def condition(rng, depth=2):
    """A function of two nodes."""
    c, k = rng.choice(list(Colour)), rng.randrange(3)
    atoms = [
        lambda n, m: colour[n] == c,
        lambda n, m: colour[n] != colour[m],
        lambda n, m: colour[owner.value].among(c, Colour.blue),
        lambda n, m: flag[m],
        lambda n, m: special[n],
        lambda n, m: owner.value == n,
        lambda n, m: n != m,
        lambda n, m: level.value > k,
        lambda n, m: level.value - 1 < total(Node, lambda o: ite(flag[o], 1, 0)),
    ]
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(atoms)
    a, b = condition(rng, depth - 1), condition(rng, depth - 1)
    return rng.choice([
        lambda n, m: a(n, m) and b(n, m),
        lambda n, m: a(n, m) or b(m, n),
        lambda n, m: not a(n, m),
        lambda n, m: exists(Node, lambda o: a(o, n)),
        lambda n, m: forall(Node, lambda o: a(m, o)),
    ])  # fmt: skip


def statement(rng, depth=2):
    c, test = rng.choice(list(Colour)), condition(rng, 1)

    def repaint(n, m):
        for o in each(Node, where=lambda o: test(o, n)):
            colour[o] = c
            flag[o] = ite(colour[m] == c, flag[n], False)

    atoms = [
        lambda n, m: colour.__setitem__(n, c),
        lambda n, m: colour.__setitem__(m, colour[n]),
        lambda n, m: flag.__setitem__(n, not flag[m]),
        lambda n, m: flag.__setitem__(owner.value, True),
        lambda n, m: owner.__setitem__((), m),
        lambda n, m: owner.reset(),
        lambda n, m: level.__setitem__((), ite(level.value < 2, level.value + 1, 2)),
        lambda n, m: level.__setitem__((), ite(level.value > 1, level.value - 2, 0)),
        lambda n, m: touched(n),
        repaint,
    ]
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(atoms)
    a, b = statement(rng, depth - 1), statement(rng, depth - 1)
    return rng.choice([
        lambda n, m: (a(n, m), b(n, m)),
        lambda n, m: (a(n, m), touched(m), b(m, n)),
        lambda n, m: a(n, m) if test(n, m) else b(n, m),
        lambda n, m: a(n, m) if choose("coin") else (only_finitely_often(), b(n, m)),
    ])  # fmt: skip


def random_action(rng, number):
    guard, effect = condition(rng), statement(rng)
    guarded = rng.random() < 0.7

    def body(n, m):
        require(guard(n, m) if guarded else True)
        effect(n, m)

    body.__name__ = f"step_{number}"
    fair, per = rng.choice(list(Fairness)), rng.choice([None, ["n"], []])
    return action(Node, Node, by="node", fair=fair, fair_per=per)(body)


def situation(rng):
    a, b = condition(rng), condition(rng, 1)
    declare = rng.choice([in_state(Node, Node), at(touched, Node)])
    return declare(lambda n, m: a(n, m) and b(m, n))


def random_parts(seed):
    rng = random.Random(seed)
    model = Model(
        [random_action(rng, number) for number in range(rng.randint(3, 5))], related=[colour, flag]
    )
    nodes, marked = rng.choice([2, 2, 3]), rng.randrange(2)
    instance = Instance(
        {Node: [f"n{n}" for n in range(nodes)]}, {Level: 2}, {special: lambda n: n == marked}
    )
    properties = [
        Safety("one", "", [situation(rng)], situation(rng)),
        Safety("two", "", [situation(rng), situation(rng)], situation(rng)),
        Liveness("three", "", situation(rng), [situation(rng)]),
        Liveness("four", "", situation(rng), [situation(rng)], again_and_again=True),
        NeverStuck("five", "", situation(rng), [situation(rng)]),
    ]
    return model, instance, properties


def random_system(seed, urgent=False):
    model, *rest = random_parts(seed)
    model.actions[0].urgent = bool(urgent)
    return System(define(model, *rest))


seeds = st.integers(0, 2**32)


def naive_search(definition):
    """The number of states, and the least depth of each safety situation, by the interpreter."""
    watches = [w for p in definition.properties if isinstance(p, Safety) for w in p.watches]
    first = State.first(definition)
    depths = {watch.situation: 0 for watch in watches if first.shows(watch)}
    seen, level, depth = {tuple(first.values.values())}, [first], 0
    while level:
        depth, firings, level = depth + 1, [f for s in level for f in s.all_firings()], []
        for firing in firings:
            depths |= {
                w.situation: depth for w in watches if w.situation not in depths and firing.shows(w)
            }
            if (key := tuple(firing.after.values.values())) not in seen:
                seen.add(key)
                level.append(firing.after)
    return len(seen), depths


def violates(system, query, moves):
    """Whether the interpreter can make these moves, and ends in the query's violation."""
    state, last = State.first(system.definition), None
    for move in (system.moves[number] for number in moves):
        (last,) = (f for f in state.firings(move.action, move.arguments) if f.path is move.path)
        state = last.after
    return any((last or state).shows(Watch(situation)) for situation in query.property.never)
