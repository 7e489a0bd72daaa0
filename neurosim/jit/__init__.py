"""Compiling equations and loops to machine code. Only this package imports Numba and llvmlite."""
