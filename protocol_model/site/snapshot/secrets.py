"""What no snapshot stores and no report shows: claim ids, environments and arguments."""

import re

SECRET = re.compile(
    r"(?i).*claimid.*|capability|env|.*(args|arguments|environment)"
    r"|transferkey|transfersocket|_condor_priv.*"
)
"""The names of such attributes."""

_QUOTED_BY_THE_STARTER = re.compile(r'(?s) with arguments (?:.*(?=: \(errno=)|.*(?="$)|.*)')


def without_arguments(text: str) -> str:
    """The reason for which a job could not be executed quotes them. `text` may be in quotes."""
    return _QUOTED_BY_THE_STARTER.sub("", text)
