"""Compiles a kernel with less work than Numba would do, since a user's first run waits for it.

Numba makes every function callable from Python and from C, and optimises it and generates its machine code. It then
does the last two again in each caller. Here a kernel that another kernel calls is a step of it: it is only tidied,
and the kernel that Python calls is optimised once, with all its steps.
"""

import gc
from collections.abc import Callable
from subprocess import Popen
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import compiler, typing
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher

from nextclick.recommenders.kernels.cache import KernelCache


class _Code(JITCodeLibrary):
    """The LLVM module of a kernel that Python calls."""

    def __init__(self, target_context: Any, name: str, flags: compiler.Flags) -> None:
        super().__init__(target_context.codegen(), name)
        self._is_arithmetic = bool(flags.fastmath)

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """Only tidies them. Numba would run most of the optimiser here, and then all of it again on the module."""
        if self._is_arithmetic:  # a network's inner loops are worth the wait
            super()._optimize_functions(module)
            return
        for function in module.functions:
            if not function.is_declaration:
                builder = self.codegen._pass_builder()
                passes = llvm.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_refprune_pass()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:  # a step, which LLVM may now inline and then drop
                function.linkage = llvm.Linkage.internal
        passes, builder = self.codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _StepCode(_Code):
    """The LLVM module of a step, which is only ever linked into others."""

    inlines = True

    def add_ir_module(self, module: ir.Module) -> None:
        for function in () if self.inlines else module.functions:
            if not function.is_declaration:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Code(self.state.targetctx, self.state.func_id.func_qualname, self.state.flags)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class Kernel(CPUDispatcher):
    """What `numba.njit(**options)` makes of a function, with our cache. Numba calls the methods."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], inlines: bool = True) -> None:
        options = options | {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_Pipeline)
        self.cache = self._cache = KernelCache(function)
        self.compiled_by: Popen[bytes] | None = None  # see `ahead`
        self._inlines = inlines
        self._steps: dict[tuple[Any, ...], compiler.CompileResult] = {}

    def compile(self, signature: Any) -> Any:
        """For a call from Python. Compiling makes so many objects that searching them for garbage adds a sixth."""
        if self.compiled_by:
            self.compiled_by.wait()
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if was_collecting:
                gc.enable()

    def get_call_template(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """Types a call from another kernel. Constants get no forms of their own: LLVM folds them as it inlines."""
        parameters, arguments = self.fold_argument_types(arguments, keywords)
        arguments = tuple(map(types.unliteral, arguments))
        template = typing.make_concrete_template(self.__name__, self.__name__, [self._step(arguments).signature])
        return template, parameters, arguments, {}

    def get_overload(self, arguments: tuple[Any, ...]) -> Any:
        """The key by which the calling kernel finds the step's code."""
        return self._step(tuple(arguments)).fndesc

    def _step(self, arguments: tuple[Any, ...]) -> compiler.CompileResult:
        flags = compiler.Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)  # those not set are the caller's
        flags.no_compile = True
        flags.no_cpython_wrapper = True
        key = (arguments, flags.get_mangle_string())
        if key not in self._steps:
            code = _StepCode(self.targetctx, self.__name__, flags)
            code.inlines = self._inlines
            step = compiler.compile_extra(
                self.typingctx, self.targetctx, self.py_func, arguments, None, flags, {}, code
            )
            self.targetctx.insert_user_function(step.fndesc, step.fndesc, [code])
            self._steps[key] = step
        return self._steps[key]
