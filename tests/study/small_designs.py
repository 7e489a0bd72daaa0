"""Limiting a design's search to a few models, for tests that do not need all of it."""

from contextlib import contextmanager

import pytest

import neurosim as ns
from neurosim.study.design import families


@contextmanager
def only(*learners, bits=(8,)):
    """Have `design` try only the first family of each of some learners, at some word lengths."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "CLASSIFIERS", "REGRESSORS":
            firsts = {family.learner: family for family in reversed(getattr(families, name))}
            kept = tuple(firsts[learner] for learner in learners if learner in firsts)
            if kept:
                patch.setattr(f"neurosim.study.design.{name}", kept)
        patch.setattr("neurosim.study.design.search.word_lengths_for", lambda chip: bits)
        yield


def design_among(learners, *data, **options):
    """Return the best design among the 8-bit models of some learners."""
    with only(*learners):
        return ns.design(*data, **{"target": "cortex-m0"} | options)
