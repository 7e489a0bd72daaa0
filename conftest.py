"""Settings for the tests and the doctests alike."""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 64)),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def seeded():
    """Make a learner without a ``random_state`` start the same way in every run."""
    np.random.seed(int(os.environ.get("SEED", 0)))  # noqa: NPY002
