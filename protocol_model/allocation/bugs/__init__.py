"""Past bugs of quotas and fair share. Each module here defines one, as `bug`."""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from protocol_model.allocation.rules import Rules
from protocol_model.history.release import Release
from protocol_model.spec import Variant
from protocol_model.spec.bug import Bug, with_bugs_of

_MODULES = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)]
BUGS: dict[str, Bug] = {each.bug.name: each.bug for each in _MODULES}


def rules_of(release: Release, variants: Sequence[Variant] = ()) -> Rules:
    """With the bugs that the release has."""
    return Rules(release, variants, with_bugs_of(release, BUGS.values()))
