"""Studies, which train a learner many times to judge its precision."""
