"""What a user can get wrong in a file of their own either works as meant or is refused."""

from itertools import count
from textwrap import dedent

import pytest

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.pools import PoolOptions
from protocol_model.errors import BadInput
from protocol_model.protocol import schedd, slot
from protocol_model.protocol.startd import state_machine
from protocol_model.protocol.vocabulary import Slot, State
from protocol_model.spec import Safety, Variant, in_state

HEAD = """\
from protocol_model.protocol import ads, events, match_record, negotiator, policy, schedd, slot
from protocol_model.protocol.startd import leases, requests
from protocol_model.protocol.vocabulary import *
from protocol_model.spec import *
"""
VARIANT = 'variant = Variant("mine", "A change.")\n'
PROPERTY = """
@in_state(Slot)
def bad(s):
    return {}
@in_state()
def always():
    return True
Safety("mine", "Nothing is bad.", [bad], always)
"""
SMALL = {"jobs": 1, "in_flight": 1}


def verdict(prop, files=(), **pool):
    options = CheckOptions(prop, files, engine="graph")
    return check(PoolOptions(**SMALL | pool), options).results[0].verdict


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "mine.py").write_text(HEAD + text)
        return tmp_path / "mine.py"

    return written


def refusal(path, attempt):
    """The cause, once it is seen to point at the line marked `# here`."""
    with pytest.raises(BadInput) as caught:
        attempt()
    line = next(n for n, text in zip(count(1), path.read_text().splitlines()) if "# here" in text)
    assert (str(caught.value.file), caught.value.line) == (str(path), line)
    return caught.value.cause


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("slot.state[s] is State.CLAIMED", "violated"),
        ("slot.state[s] is not State.DRAINED and slot.has_starter[s] is True", "violated"),
        ("slot.state[s] is State.CLAIMED and slot.client[s] is None", "holds"),
        ("slot.pending[s] is not None", "holds"),
        ("exists(Job, lambda j: match_record.slot[j] is s)", "violated"),
        ("helper(slot.state[s])", "violated"),
        ("by_match(slot.has_starter[s])", "violated"),
        ("slot.state[s] in (State.DRAINED, State.CLAIMED)", "violated"),
        ("slot.state[s] not in list(State)", "holds"),
        ("policy.pool().jobs is None", "holds"),
        ("isinstance(slot.state[s], Expr) and not isinstance(policy.pool().jobs, tuple)", "holds"),
        ("helper == by_match or (lambda f=helper: f is None)()", "holds"),
        ("any(slot.state[s] == each for each in (State.DRAINED, State.CLAIMED))", "violated"),
    ],
)
def test_python_means_what_it_seems_to(write, condition, expected):
    helpers = """
        def helper(state):
            return state is State.CLAIMED
        def by_match(flag):
            match flag:
                case True:
                    return True
            return False
    """
    assert verdict("mine", write(PROPERTY.format(condition) + dedent(helpers))) == expected


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ('slot.state[s] == "Claimed"', "Use one of State.ABSENT"),
        ("slot.state == State.CLAIMED", "needs an index"),
        ("slot.state[s] in {State.CLAIMED}", "cannot be in a set"),
        ("{State.CLAIMED: True}.get(slot.state[s], False)", "or be a key"),
        ("True if slot.state[s] == State.DRAINED or State.CLAIMED else False", "always true"),
        ("True if slot.has_claim else False", "Call it"),
        ("match_record.is_offered and True", "Call it"),
        ("not slot.has_claim", "Call it"),
        ("slot.has_claim and slot.has_starter[s]", "Call it"),
        ("not policy.IS_OWNER", "Call it"),
        ("slot.has_claim == True", "Call it"),
        ("False != negotiator.is_candidate", "Call it"),
        ("policy.IS_OWNER is True", "Call it"),
        ("slot.has_claim is None", "Call it"),
        ("slot.has_claim in (State.CLAIMED, State.OWNER)", "Call it"),
        ("not always", "Call it"),
        ("all(slot.has_claim for _ in [s])", "Call it"),
        ("bool(slot.has_claim)", "Call it"),
        ("isinstance(slot.state[s], State)", "no Python class"),
        ("type(slot.has_starter[s]) is bool", "no Python class"),
        ("not (slot.has_claim(s), slot.has_starter[s])", "Join conditions"),
        ("[slot.has_claim(s)] and False", "Join conditions"),
        ("False if (lambda: (slot.has_starter[s],))() else True", "Join conditions"),
        ("(slot.has_starter[s],) == True", "Join conditions"),
        ("any(True for t in [s] if (slot.has_starter[t], False))", "Join conditions"),
        ("not (slot.has_starter[t] for t in [s])", "a generator is always true"),
        ("sum(1 for j in each(Job)) > 1", "forall, exists or total"),
        ("len(list(each(Job))) > 1", "forall, exists or total"),
        ("exists(Job, lambda j: print(end=''))", "Is a return missing"),
        ("exists(State, lambda j: True)", "takes sorts"),
        ("slot.state[s] is slot.state[s] is State.OWNER", "chain"),
        ("ads.fetched[s].sequence == 1", "has no field sequence"),
        ('str(slot.state[s]) == "Claimed"', "Compare the value itself"),
        ("require(slot.has_starter[s]) or True", "cannot use require"),
        ('policy.has("drian")', "drian"),
    ],
)
def test_a_slip_in_a_property_is_refused(write, condition, cause):
    path = write(PROPERTY.format(f"{condition}  # here"))
    assert cause in refusal(path, lambda: verdict("mine", path))


MISTAKES = {
    "changes nothing": 'Variant("other", "")  # here',
    "no variant adds the action forget": """
        @action(Job, by=SCHEDD)  # here
        def forget(j): match_record.delete(j)""",
    "only an action can be added": """
        @variant.adds  # here
        def forget(j): match_record.delete(j)""",
    "must take 1 parameters": """
        @variant.adds
        @action(Job, by=SCHEDD)  # here
        def forget(s, j): match_record.delete(j)""",
    "must take (j)": """
        @variant.replaces(schedd.hear_refusal)  # here
        def new(s, j): pass""",
    "cannot be replaced": """
        @variant.replaces(slot.has_claim)  # here
        def new(s): return False""",
    "twice": """
        variant.replaces(schedd.hear_refusal)(lambda j: None)
        variant.replaces(schedd.hear_refusal)(lambda j: None)  # here""",
    "must return a value": """
        @variant.replaces(negotiator.is_candidate)  # here
        def new(s): negotiator.is_candidate.original(s)""",
    "must return Approval": """
        @variant.replaces(negotiator.approve)  # here
        def new(s, j): return "a free slot" """,
    "must return nothing": """
        @variant.replaces(negotiator.match)  # here
        def new(s, j): return False""",
    "an action returns nothing": """
        @variant.adds
        @action(Job, by=SCHEDD)  # here
        def forget(j): return False""",
    "as rule.original": """
        @variant.replaces(schedd.hear_refusal)
        def new(j): schedd.hear_refusal(j)  # here""",
    "hides the variable seen": """
        seen = Variable("seen", bool)
        @variant.replaces(schedd.hear_refusal)
        def new(j):
            seen = True  # here""",
    "cannot keep state in seen": """
        @variant.replaces(schedd.hear_refusal)
        def new(j):
            global seen
            seen = True  # here""",
    "cannot depend on random": """
        import random
        variant.replaces(negotiator.is_candidate)(lambda s: random.random() < 0.5)  # here""",
    "leave out @action": """
        @variant.replaces(schedd.activate)  # here
        @action(Slot, Job, by=SCHEDD)
        def new(s, j): pass""",
    "not to .val": """
        seen = Variable("seen", bool)
        @variant.replaces(schedd.hear_refusal)
        def new(j): seen.val = True  # here""",
    "has no Python class": """
        @variant.replaces(negotiator.is_candidate)
        def new(s):
            match slot.state[s]:  # here
                case State():
                    return True
            return False""",
    "has no effect": """
        @variant.replaces(schedd.hear_refusal)
        def new(j): match_record.stage[j] == Stage.NONE  # here""",
    "a record is a copy": """
        @variant.replaces(negotiator.remove_from_cycle)
        def new(s): ads.fetched[s].available = False  # here""",
    "cannot count or search": """
        @variant.replaces(negotiator.is_candidate)
        def new(s):
            waiting = 0
            for j in each(Job, where=match_record.is_offered):  # here
                waiting += 1
            return waiting > 1""",
    "each(...) cannot count": """
        @variant.replaces(negotiator.is_candidate)
        def new(s):
            found = False
            for j in each(Job, where=match_record.is_offered):  # here
                found = True
            return found""",
    "a bulk update cannot use require": """
        @variant.replaces(schedd.hear_refusal)
        def new(j):
            for k in each(Job, where=match_record.is_offered):
                require(False)  # here""",
    "cannot keep state in counts": """
        counts = {"refusals": 0}
        @variant.replaces(schedd.hear_refusal)
        def new(j): counts["refusals"] += 1  # here""",
    "cannot keep state in refused": """
        refused = []
        variant.replaces(schedd.hear_refusal)(lambda j: refused.append(j))  # here""",
    "neither stored nor returned": """
        @variant.replaces(negotiator.project)
        def new(ad):
            ad._replace(available=False)  # here
            return ad""",
    "left early": """
        @variant.replaces(schedd.hear_refusal)
        def new(j):
            for k in each(Job):  # here
                return""",
    "two variables are named slot.state": """
        state = Variable("slot.state", bool)  # here
        variant.replaces(schedd.hear_refusal)(lambda j: state.reset())""",
    "the owner of seen": """
        seen = Variable("seen", bool, owner="Startd")  # here
        variant.replaces(schedd.hear_refusal)(lambda j: seen.reset())""",
    "needs a size": """
        Token = Sort("Token")
        variant.replaces(negotiator.is_candidate)(lambda s: exists(Token, bool))  # here""",
    "must be bool, an Enum": 'Variable("count", int)  # here',
    "expected State, not Activity": 'Variable("was", State, initial=Activity.BUSY)  # here',
    "has a state already": 'variant.adds_field(ads.Ad, "state", bool)  # here',
    "takes sorts": """
        @in_state  # here
        def bad(s): return True""",
    "returns nothing": """
        variant.replaces(schedd.hear_refusal)(lambda j: None)
        @in_state()  # here
        def bad(): pass
        Safety("mine", "", [bad], bad)""",
}


@pytest.mark.parametrize(("cause", "text"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_slip_in_a_variant_is_refused(write, cause, text):
    path = write(VARIANT * ("variant." in text) + dedent(text))
    asked = "mine" if "Safety" in text else "one-id-one-taker"
    assert cause in refusal(path, lambda: verdict(asked, bugs=path))


def test_a_variant_that_has_no_effect_in_the_pool_is_refused(write):
    path = write(
        'variant = Variant("mine", "")  # here\n'
        "variant.replaces(schedd.close_connection)(lambda s: None)"
    )
    cause = refusal(path, lambda: verdict("one-id-one-taker", bugs=path))
    assert "nothing calls close-connection" in cause


OWN_VARIABLE = """
refused = Variable("refused", bool)  # here
@variant.replaces(schedd.hear_refusal)
def mark(j):
    schedd.hear_refusal.original(j)
    refused.value = True
"""


def test_a_file_is_run_once_and_its_properties_are_picked_up(write, tmp_path):
    path = write(VARIANT + OWN_VARIABLE + PROPERTY.format("refused.value"))
    assert verdict("mine", tmp_path / ".." / tmp_path.name / path.name, bugs=path) == "violated"
    checked = check(PoolOptions(**SMALL, bugs=path), CheckOptions(engine="graph"))
    assert (checked.results[-1].property, checked.results[-1].verdict) == ("mine", "violated")


def test_a_property_does_not_hold_for_want_of_its_variant(write):
    path = write(VARIANT + OWN_VARIABLE + PROPERTY.format("refused.value"))
    assert "with --bug" in refusal(path, lambda: verdict("mine", path))


def test_nor_for_want_of_the_variant_that_emits_its_event(write):
    path = write(
        'refused = Event("refused")  # here\n'
        'bad = at(refused)(lambda: True)\nSafety("mine", "", [bad], in_state()(lambda: True))'
    )
    assert "nothing emits refused" in refusal(path, lambda: verdict("mine", path))


def test_a_replacement_need_not_repeat_the_rules_defaults():
    variant = Variant("same", "")
    variant.replaces(state_machine.accept_claim)(
        lambda s, *, reply_fails: state_machine.accept_claim.original(s, reply_fails=reply_fails)
    )
    variant.replaces(state_machine.change)(
        lambda s, state, activity, cause, how_fast: state_machine.change.original(
            s, state, activity, cause, how_fast
        )
    )
    assert verdict("claims-end-for-a-reason", bugs=[variant]) == "holds"


def test_the_api_takes_objects():
    forgetful = Variant("forgetful", "The schedd drops every match.")
    forgetful.replaces(schedd.receive_match)(lambda *_: None)

    @in_state(Slot)
    def claimed(s):
        return slot.state[s] is State.CLAIMED

    prop = Safety("never-claimed", "No slot is Claimed.", [claimed], claimed)
    assert verdict([prop]) == "violated"
    assert verdict([prop], bugs=[forgetful]) == "vacuous"


def test_options_may_be_given_as_text():
    given = PoolOptions(updates="ordered", fix="none", features="drain", configs="a.conf")
    assert (given.updates.name, given.fix.name) == ("ORDERED", "NONE")
    assert (given.features[0].name, given.configs[0].name) == ("DRAIN", "a.conf")


@pytest.mark.parametrize("wrong", [{"updates": "sorted"}, {"slots": "2"}, {"tree": "false"}])
def test_an_option_of_another_type_is_refused(wrong):
    with pytest.raises(BadInput, match=f"{next(iter(wrong))} must be"):
        PoolOptions(**wrong)
