"""Numba's compiler pipeline, without the work that loops, their helpers and kernels do not need.

All that changes is the time to compile. Each class extends one of Numba's.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.cgutils import normalize_ir_text
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.lowering import Lower
from numba.core.runtime.context import NRTContext

from neurosim.jit.primitives import borrow


class _Library(JITCodeLibrary):
    """The code of a loop, which is optimised once, together with that of all its helpers."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.own: list[Any] = []
        self.helpers: dict[_HelperLibrary, None] = {}
        self.others: dict[Any, None] = {}
        self.enable_object_caching()

    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions:
            # What unpacks Python's arguments is long, and spends its time in calls of C.
            if function.name.startswith("_ZN7cpython"):
                function.attributes |= {"noinline", "optnone"}
        self.own.append(binding.parse_assembly(normalize_ir_text(str(module))))

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _HelperLibrary):
            self.helpers |= library.helpers | {library: None}
            self.others |= library.others
        else:
            self.others[library] = None

    def finalize(self) -> None:
        whole = binding.parse_assembly(str(self.create_ir_module(self.name)))
        for library in *self.helpers, self:
            for module in library.own:
                whole.link_in(module, preserve=True)
        own = (function for module in self.own for function in module.functions)
        exported = {function.name for function in own if not function.is_declaration}
        for function in whole.functions:
            if not (function.is_declaration or function.name in exported):
                function.linkage = "linkonce_odr"  # So that no copy is left once it is inlined.
        self.add_llvm_module(whole)
        for library in self.others:
            super().add_linking_library(library)
        super().finalize()


class _HelperLibrary(_Library):
    """The code of a helper, which becomes machine code only as a part of its caller's."""

    def get_pointer_to_function(self, name: str) -> int:
        """Return none, as Python never calls it, but define the variable for its environment."""
        self.variables = self.codegen.create_library(self.name)
        module = self.variables.create_ir_module(self.name)
        for held in (each for own in self.own for each in own.global_variables):
            if held.linkage == binding.Linkage.common:
                variable = ir.GlobalVariable(module, ir.IntType(8).as_pointer(), held.name)
                variable.linkage, variable.initializer = "common", variable.value_type(None)
        self.variables.add_ir_module(module)
        self.variables.finalize()
        return 0


class _References(NRTContext):
    """Reference counting that leaves out the arrays in named tuples of some `lent` classes."""

    def __init__(self, context: Any, lent: set[type]) -> None:
        super().__init__(context, context.enable_nrt)
        self.lent = lent

    def get_meminfos(self, builder: Any, kind: Any, value: Any) -> list[Any]:
        if isinstance(kind, types.BaseNamedTuple) and kind.instance_class in self.lent:
            return []
        if isinstance(kind, types.Array):  # Numba would also unpack its shape and its strides.
            return [(kind, builder.extract_value(value, 0))]
        return list(super().get_meminfos(builder, kind, value))


class _Lower(Lower):
    """Count no references for parts that a function only gets from its caller, who holds them.

    Numba counts every array of a part at each use of any field, which is half of a loop's code.
    """

    def lower(self) -> None:
        made = [self.fndesc.restype]
        for block in self.blocks.values():
            calls = block.find_exprs("call")
            made += [
                self.fndesc.calltypes[call].return_type
                for call in calls
                if getattr(self.typeof(call.func.name), "typing_key", None) is not borrow
            ]
        lent = set(_classes_in(self.fndesc.argtypes)) - set(_classes_in(made))
        plain, self.context.nrt = self.context.nrt, _References(self.context, lent)
        super().lower()
        self.context.nrt = plain  # For the wrapper, which is the caller from Python.


def _classes_in(kinds: Any) -> Iterator[type]:
    """Yield the class of each named tuple among some types, or within them."""
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple):
            yield kind.instance_class
        if isinstance(kind, types.BaseTuple):
            yield from _classes_in(kind)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name, lowering_class = "neurosim_lowering", _Lower


class LoopCompiler(Compiler):
    """The pipeline of a function that Python calls."""

    library: type[_Library] = _Library

    def define_pipelines(self) -> list[PassManager]:
        """Return Numba's passes, with our lowering into our library."""
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        [usual] = super().define_pipelines()
        steps = [step for step, _ in usual.passes]
        steps[steps.index(typed_passes.NativeLowering)] = _Lowering
        return [_pipeline(*steps)]


class HelperCompiler(LoopCompiler):
    """The pipeline of a function that only compiled code calls."""

    library = _HelperLibrary


class KernelCompiler(Compiler):
    """The pipeline of a function that is one call of an intrinsic."""

    def define_pipelines(self) -> list[PassManager]:
        """Return the passes that no function can do without."""
        reading = untyped_passes.TranslateByteCode, untyped_passes.FixupArgs
        typing = untyped_passes.IRProcessing, typed_passes.NopythonTypeInference
        lowering = typed_passes.IRLegalization, typed_passes.NativeLowering
        return [_pipeline(*reading, *typing, *lowering, typed_passes.NoPythonBackend)]


def _pipeline(*steps: Any) -> PassManager:
    pipeline = PassManager("nopython")
    for step in steps:
        pipeline.add_pass(step, step.name())
    pipeline.finalize()
    return pipeline
