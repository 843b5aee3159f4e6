"""HTCondor's past bugs. Each module here defines one, as `bug`."""

from importlib import import_module
from pkgutil import iter_modules

from protocol_model.spec.bug import Bug

_MODULES = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)]
BUGS: dict[str, Bug] = {each.bug.name: each.bug for each in _MODULES if hasattr(each, "bug")}
