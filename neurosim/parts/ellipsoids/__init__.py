"""The parts of TRACED: ellipsoid neurons, the rules that pick among them, and how they learn."""
