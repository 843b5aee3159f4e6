"""HTCondor's own config parser, called in the library that its Python package carries.

`htcondor2.param` cannot say where a knob was set, and importing `htcondor2` reads this machine's
config, looks up its host name and loads any CLASSAD_USER_LIBS. So the parser is called directly.
It exits the process on an error, and it runs commands: use it only inside `config_sandbox`.
"""

import ctypes
import importlib.util
import os
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_bool, c_char, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

from protocol_model.errors import BadInput

_WANT_META, _KEEP_DEFAULTS = 0x01, 0x02
_WITH_DEFAULTS, _NO_DEFAULTS = 0x00, 0x01
_COUNT_REFERENCES = 2
_AUTO_TYPE = 0
_Visitor = ctypes.CFUNCTYPE(c_bool, c_void_p, c_void_p)
_STD_STRING = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"


class _StdString(ctypes.Structure):
    _fields_ = (("text", c_char_p), ("size", c_size_t), ("inline", c_char * 16))

    def __init__(self) -> None:
        super().__init__(ctypes.addressof(self) + _StdString.inline.offset)


class Entry(NamedTuple):
    name: str
    raw: str
    source: str
    line: int


class Library:
    def __init__(self) -> None:
        package = importlib.util.find_spec("htcondor2")
        found = package and package.origin and Path(package.origin).parent.glob("*_impl*.so")
        if not (binary := next(iter(found or ()), None)):
            raise BadInput("reading a config needs the htcondor package, which is for Linux only")
        self._binary = ctypes.CDLL(str(binary))
        bind, text, pointer, count = self._bind, c_char_p, c_void_p, POINTER(c_int)
        self._reset = bind("_Z24init_global_config_tablei", None, c_int)
        self._become = bind("_Z15set_mySubSystemPKcb13SubsystemType", None, text, c_bool, c_int)
        self._parse = bind(
            "_Z21process_config_sourcePKciS0_S0_i", None, text, c_int, text, text, c_int
        )
        self._auto_use = bind("_Z17do_smart_auto_usei", None, c_int)
        self._insert = bind("_Z12param_insertPKcS0_", None, text, text)
        self._expand = bind("_Z12expand_paramPKcS0_S0_i", text, text, text, text, c_int)
        self._lookup = bind("_Z16param_unexpandedPKc", text, text)
        self._seed = bind("_Z8set_seedi", c_int, c_int)
        self._source = bind("_Z19config_source_by_idi", text, c_int)
        self._each = bind("_Z13foreach_paramiPFbPvR8HASHITERES_", None, c_int, _Visitor, pointer)
        self._key = bind("_Z13hash_iter_keyR8HASHITER", text, pointer)
        self._table = bind("_Z19param_get_macro_setv", pointer)()
        self._sort = bind("_Z15optimize_macrosR9macro_set", None, pointer)
        self._references = bind("_Z19get_macro_ref_countPKcR9macro_set", c_int, text, pointer)
        self._info = bind(
            f"_Z14hash_iter_infoR8HASHITERRiS1_R{_STD_STRING}S1_",
            *(text, pointer, count, count, POINTER(_StdString), count),
        )
        self._subsystem = b""
        self._sources_seen = 0

    def _bind(self, symbol: str, result: Any, *parameters: Any) -> Callable[..., Any]:
        try:
            function = self._binary[symbol]
        except AttributeError:
            raise BadInput(
                "this build of the htcondor package cannot be used to read a config; "
                "install htcondor 25 from PyPI"
            ) from None
        function.restype, function.argtypes = result, parameters
        return function

    def start(self, subsystem: str) -> None:
        """Begins an empty config: the built-in defaults, and nothing detected."""
        self._subsystem = subsystem.encode()
        self._become(self._subsystem, False, _AUTO_TYPE)
        self._reset(_WANT_META | _KEEP_DEFAULTS)
        self.parse(os.devnull)  # until a file is read, the defaults' source has no name
        self._sources_seen = 0
        list(self.new_sources())

    def parse(self, path: str) -> None:
        self._seed(1)
        self._parse(path.encode(), 0, b"config", None, True)

    def apply_auto_use(self) -> None:
        self.sort()
        self._auto_use(0)

    def insert(self, name: str, raw: str) -> None:
        self._insert(name.encode(), raw.encode(errors="replace"))

    def raw(self, name: str) -> str:
        return _decode(self._lookup(name.encode()))

    def expand(self, name: str) -> str:
        self._seed(1)
        text = self._expand(f"$({name})".encode(), None, self._subsystem, _COUNT_REFERENCES)
        return _decode(text).strip()

    def new_sources(self) -> Iterator[str]:
        """The files and commands that the parser has tried to read since the last call."""
        while (name := self._source(self._sources_seen)) is not None:
            self._sources_seen += 1
            yield _decode(name)

    def entries(self, *, with_defaults: bool = False) -> list[Entry]:
        entries = []
        unused, line, source = c_int(), c_int(), _StdString()

        def note(_: int, item: int) -> bool:
            raw = _decode(self._info(item, unused, unused, source, line))
            entries.append(Entry(_decode(self._key(item)), raw, _decode(source.text), line.value))
            return True

        self._each(_WITH_DEFAULTS if with_defaults else _NO_DEFAULTS, _Visitor(note), None)
        return entries

    def references(self, name: str) -> int:
        """How often the knob has been looked up."""
        return int(self._references(name.encode(), self._table))

    def sort(self) -> None:
        """Makes looking up a knob a binary search."""
        self._sort(self._table)


def _decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")
