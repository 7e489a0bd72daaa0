"""Stages, which turn consecutive readings into the samples that a learner takes."""
