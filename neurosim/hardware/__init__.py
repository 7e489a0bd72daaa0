"""Exports of a trained network: as C, as Verilog, and as golden vectors.

`program` turns a model into a program on whole numbers. `c` and `verilog` write that program in
their languages, and `chips` estimates what it costs. `vectors` records the simulator's own steps.
"""
