"""The code generator: equations as LLVM vector instructions, inside Numba."""
