"""A network's step as a program on whole numbers, from which both C and Verilog are written.

A program knows nothing of formats, rounding or learners. It is made of `values`, which are
expressions with known ranges, and of `statements`. These modules lead from a model to a program:

- `exportable` checks the model, and `step` holds the finished `Program`.
- `entries` writes the functions that users call, such as ``predict`` and ``learn``. `recall`,
  `confidence`, `stalls`, `encoding` and `window` each add one feature to them.
- `calls`, `methods` and `expressions` translate the Python source of the parts' methods, and
  `memories` and `views` give those methods the parts' arrays.
- `arithmetic`, `casts` and `routines` turn equations into additions, shifts and comparisons.
- `bounds` finds the range of each variable, and `pruning` removes what is never used.
"""
