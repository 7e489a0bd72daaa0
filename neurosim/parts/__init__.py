"""The parts of networks: input units, weighted units, decision logic and learning rules."""
