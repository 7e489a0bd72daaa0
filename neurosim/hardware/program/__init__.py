"""A network's step as a program on whole numbers, from which C and Verilog are both written.

`methods` reads the control from the parts' methods, and `arithmetic` expands their equations. What
is left knows nothing of formats, rounding or learners: it is `values` and `statements`.
"""
