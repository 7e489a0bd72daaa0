"""The code generator, which turns an equation and its plan into LLVM vector instructions.

The Python here runs once, at compile time, and each operator on an `IRValue` emits an instruction.
So a Python ``if`` chooses what is emitted, while ``with builder.if_then(...)`` emits a branch. And
``for index in count_up(...)`` emits a loop, whose body Python passes through just once.

Read `lanes` and `rows` first, and then `emitter`. The emitter for fixed point is built up by
inheritance, through `counting`, `emit_fixed`, `emit_sums` and `emit_updates`.

LLVM picks instructions by matching patterns, so an expression that looks roundabout is often what
gets the quick one. Measure before you simplify it.
"""
