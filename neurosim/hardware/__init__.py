"""A trained network as C, as Verilog, and as golden vectors."""
