"""How a loop hands its arguments to a kernel.

A kernel takes these words, in order:

1. the address of its constants, and that of the path;
2. if it covers a layer, the number of units, and then the address of any list of units;
3. each argument: a number as itself, a row as its address and length, and a table as its address,
   the length of its rows and the stride from row to row;
4. if it returns a value for each unit, the row that receives them.
"""

from collections.abc import Iterator, Sequence

from llvmlite import ir

from neurosim.equations.equation import Equation
from neurosim.equations.terms import Argument
from neurosim.jit.codegen.lanes import INT64, Cell, IRValue
from neurosim.jit.codegen.rows import Array


def call_kernel(
    block: IRValue, path: IRValue, given: Sequence[IRValue | Array], result: ir.Type = INT64
) -> IRValue:
    """Call the kernel whose address starts a `block`."""
    builder, words = block.builder, [block + 8, path]
    for passed in given:
        if isinstance(passed, IRValue):
            words.append(passed)
        else:
            words += [passed.address(builder), *passed.shape[-1:]]
            if passed.stride is not None:
                words.append(passed.stride)
    signature = ir.FunctionType(result, [word.ir.type for word in words])
    kernel = builder.inttoptr(Cell.at(block, INT64).get_invariant().ir, signature.as_pointer())
    return block.new(builder.call(kernel, [word.ir for word in words], attrs=["nounwind"]))


def word_types(equation: Equation, types: Sequence[ir.Type], number: ir.Type) -> list[ir.Type]:
    """Return the types of a kernel's words, given those of the arguments' arrays."""
    words = [INT64, INT64]
    if equation.is_layered:
        words.append(INT64)
    if equation.takes_list:
        words.append(INT64)
    for argument, element in zip(_with_results(equation), types, strict=False):
        if argument.is_row and argument.per_unit:
            words += [INT64, INT64, INT64]
        elif argument.is_row or argument.per_unit:
            words += [INT64, INT64]
        else:
            words.append(number if argument.signal else element)
    return words


def read_arguments(
    equation: Equation, types: Sequence[ir.Type], words: Iterator[IRValue]
) -> Iterator[IRValue | Array]:
    """Yield a kernel's arguments from its words, and then the array for any results of a layer."""
    for argument, element in zip(_with_results(equation), types, strict=False):
        if not (argument.is_row or argument.per_unit):
            yield next(words)
            continue
        data, length = Cell.at(next(words), element).pointer, next(words)
        if argument.is_row and argument.per_unit:  # The first of its two lengths is never read.
            yield Array(data, [length, length], stride=next(words))
        else:
            yield Array(data, [length])


def _with_results(equation: Equation) -> list[Argument]:
    """Return an equation's arguments, followed by the row for the results of a layer, if any."""
    if equation.is_layered and equation.target is None:
        return [*equation.arguments, Argument("code", equation.result.signal, per_unit=True)]
    return equation.arguments
