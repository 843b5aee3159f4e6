"""Compiles the kernels to machine code, in this process."""

import ctypes
import inspect
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from protocol_model.engines.compiled import kernels, table_kernels
from protocol_model.engines.compiled.translator import translate

Array = NDArray[Any]

_CACHE_LINE = 64


class Native:
    """The kernels of some files, for states of so many words. They free the interpreter's lock."""

    def __init__(self, files: Sequence[ModuleType], words: int = 1) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        source = "\n".join(map(inspect.getsource, files))
        constants = {k: v for file in files for k, v in vars(file).items() if type(v) is int}
        module = llvm.parse_assembly(translate(source, constants | {"WORDS": words}))
        module.triple = llvm.get_process_triple()
        machine = llvm.Target.from_triple(module.triple).create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=1, jit=True
        )
        module.data_layout = str(machine.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(1)
        tuning.loop_unrolling = False  # It doubles the time to compile.
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self._entry = cache(self._find)

    def __call__(self, kernel: Callable[..., int | None], *arguments: Array | int) -> int:
        words = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments]
        return self._entry(kernel)(*words)

    def _find(self, kernel: Callable[..., int | None]) -> Callable[..., int]:
        signature = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + kernel.__code__.co_argcount))
        return signature(self._engine.get_function_address(kernel.__name__))


@cache
def compiled(words: int) -> Native:
    return Native([kernels, table_kernels], words)


def aligned_words(count: int) -> Array:
    """Zeros that start on a cache line."""
    space = np.zeros(count + _CACHE_LINE // 8, np.uint64)
    return space[-space.ctypes.data % _CACHE_LINE // 8 :][:count]
