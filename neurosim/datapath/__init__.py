"""Equations bound to formats: what their casts count, and their evaluation in Python."""
