"""Settings for the tests and the doctests alike."""

import gc
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from neurosim.cli import OBJECTS_BETWEEN_COLLECTIONS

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
if "PYTEST_XDIST_WORKER" in os.environ:
    # Every core already has a worker, so a study takes more cores only if a test gives `n_jobs`.
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


@pytest.fixture(autouse=True)
def seeded():
    """Make a learner without a ``random_state`` start the same way in every run."""
    np.random.seed(int(os.environ.get("SEED", 0)))  # noqa: NPY002
