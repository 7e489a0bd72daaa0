"""Golden vectors, and the check of a simulation against them."""
