"""How a loop hands its arguments to a kernel.

First come the addresses of the constants and of the path, and for a layer the number of units and
the address of any list of them. Then
a number stands for itself, and an array as its address and the length of its rows, with for a table
the step from row to row. The array for a layer's results is the last.
"""

from collections.abc import Iterator, Sequence

from llvmlite import ir

from neurosim.equations.equation import Equation
from neurosim.jit.codegen.lanes import INT64, Cell, Value
from neurosim.jit.codegen.rows import Array


def call_kernel(
    block: Value, path: Value, given: Sequence[Value | Array], result: ir.Type = INT64
) -> Value:
    """Call the kernel whose address starts a `block`."""
    builder, words = block.builder, [block + 8, path]
    for passed in given:
        if isinstance(passed, Value):
            words.append(passed)
        else:
            words += [passed.address(builder), *passed.shape[-1:]]
            words += [] if passed.stride is None else [passed.stride]
    signature = ir.FunctionType(result, [word.ir.type for word in words])
    kernel = builder.inttoptr(Cell.at(block, INT64).get_invariant().ir, signature.as_pointer())
    return block.new(builder.call(kernel, [word.ir for word in words], attrs=["nounwind"]))


def word_types(equation: Equation, types: Sequence[ir.Type], number: ir.Type) -> list[ir.Type]:
    """Return the types of a kernel's words, given those of the arguments' arrays."""
    words = [INT64] * (2 + equation.is_layered + equation.takes_list)
    for kind, element in zip(equation.arguments, types, strict=False):
        if kind.is_row or kind.per_unit:
            words += [INT64] * (2 + (kind.is_row and kind.per_unit))
        else:
            words.append(number if kind.signal else element)
    return words + [INT64] * 2 * (equation.is_layered and equation.target is None)


def read_arguments(
    equation: Equation, types: Sequence[ir.Type], words: Iterator[Value]
) -> Iterator[Value | Array]:
    """Yield a kernel's arguments from its words, and then the array for any results of a layer."""
    shapes = [(a.is_row or a.per_unit, a.is_row and a.per_unit) for a in equation.arguments]
    shapes += [(True, False)] * (equation.is_layered and equation.target is None)
    for (is_array, is_table), element in zip(shapes, types, strict=False):
        if is_array:
            data = Cell.at(next(words), element).pointer
            yield Array(data, [next(words)] * (1 + is_table), next(words) if is_table else None)
        else:
            yield next(words)
