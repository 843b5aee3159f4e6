import re

import pytest

from protocol_model.protocol.model import ACTIONS

WHO = r"(The|A|An) (negotiator|collector|relay|schedd|startd|master|admin|user|dead schedd|link)"


@pytest.mark.parametrize("action", ACTIONS, ids=repr)
def test_an_action_says_in_one_sentence_who_does_what_and_names_its_function(action):
    assert re.fullmatch(rf"{WHO}\b[^.]+\. \(\w+\.cpp: \w+\)", action.description)
