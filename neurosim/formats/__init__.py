"""Number formats: fixed and floating point, their rounding, and how people write them."""
