from enum import Enum

import pytest

from protocol_model.spec import (
    Instance,
    Model,
    ModelError,
    Range,
    Sort,
    Variable,
    Variant,
    action,
    choose,
    each,
    forall,
    log,
    require,
    rule,
)
from protocol_model.spec.definition import define
from protocol_model.spec.interpreter import State

Node, Level = Sort("Node"), Range("Level")
Light = Enum("Light", {"red": "red", "green": "green"})
light, lit = Variable("light", Light, Node), Variable("lit", bool, Node)
level, owner = Variable("level", Level), Variable("owner", Node)
INSTANCE = Instance({Node: ["n1", "n2"]}, {Level: 2})


def defined(*bodies, variants=(), **options):
    actions = [action(Node, by="node", **options.get(f.__name__, {}))(f) for f in bodies]
    return define(Model(actions, variants), INSTANCE)


def first_steps(definition):
    return list(State.first(definition).all_firings())


def test_a_step_reads_what_it_has_written_and_quotes_it():
    def step(n):
        owner.value = n
        light[n] = Light.green
        log(f"{owner.value} is {light[owner.value]}")

    firing = first_steps(defined(step))[1]
    assert firing.say(firing.path.effects.records[0].phrase) == "n2 is green"


def test_a_number_that_leaves_its_range_is_reported():
    def step(n):
        light[n] = Light.green
        level.value = level.value + 5 if choose("up") else level.value - 1

    down, up = first_steps(defined(step))[:2]
    assert [*map(str, down.overflows + up.overflows)] == [
        "level would go below 0",
        "level would pass its top of 2",
    ]
    assert down.after.get(light, 1) and not down.after.get(level)
    assert up.after == up.before


def test_what_is_never_switched_on_takes_no_room():
    def step(n):
        light[n] = Light.green

    def never(n):
        require(lit[n])
        level.value = 1

    definition = defined(step, never)
    assert definition.variables == [light]
    assert [each.name for each in definition.paths] == ["step"]


def test_nothing_else_happens_while_an_urgent_action_can():
    def switch_on(n):
        require(not lit[n])
        lit[n] = True

    def step(n):
        light[n] = Light.green

    steps = first_steps(defined(switch_on, step, switch_on={"urgent": True}))
    assert {firing.action.name for firing in steps} == {"switch-on"}


def test_a_variant_can_add_an_action():
    variant = Variant("more", "")

    @variant.adds
    @action(Node, by="node")
    def switch_on(n):
        lit[n] = True

    assert {firing.action for firing in first_steps(defined(variants=[variant]))} == {switch_on}


def test_two_variants_cannot_replace_one_rule():
    @rule
    def step(n):
        lit[n] = True

    variants = [Variant("one", ""), Variant("two", "")]
    for variant in variants:
        variant.replaces(step)(lambda n: None)
    with pytest.raises(ModelError, match="one and two both replace step"):
        defined(lambda n: step(n), variants=variants)


def branches_in_a_bulk_update(n):
    lit[n] = True
    for other in each(Node):
        if lit[other]:
            light[other] = Light.green


def writes_one_cell_for_all(n):
    for _ in each(Node):
        lit[n] = True


def changes_the_state_in_a_condition(n):
    forall(Node, lambda other: lit.reset(other))


def orders_members(n):
    require(n < owner.value)


def names_a_member(n):
    require(n == 1)


def mixes_types(n):
    lit[n] = Light.red


def forgets_the_index(n):
    require(lit)


def never_ends(n):
    while not choose("stop"):
        pass


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (branches_in_a_bulk_update, "use where= or ite"),
        (writes_one_cell_for_all, "must be indexed by the member"),
        (changes_the_state_in_a_condition, "a condition cannot change lit"),
        (orders_members, "expected int, not Node"),
        (names_a_member, "expected Node, not int"),
        (mixes_types, "expected bool, not Light"),
        (forgets_the_index, "lit needs an index"),
        (never_ends, "does it ever end"),
    ],
)
def test_what_has_no_meaning_is_refused(body, complaint):
    with pytest.raises(ModelError, match=complaint):
        defined(body)
