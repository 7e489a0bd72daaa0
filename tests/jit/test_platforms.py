"""Other integer sizes, forks, and a compile cache in a bad state."""

import os
import sys

import pytest
from support import python

FIT = """
import neurosim as ns
print(ns.FuzzyART().fit([[0], [1], [9], [10]]).labels_)
"""


def test_learners_run_where_numpy_gives_int32():
    code = """
import numpy as np, neurosim as ns
from sklearn.datasets import load_iris

def narrowed(function):
    def call(*arguments, **options):
        result = function(*arguments, **options)
        by_default = "dtype" not in options and result.dtype == np.int64
        return result.astype(np.int32) if by_default else result
    return call

X, y = load_iris(return_X_y=True)
models = [getattr(ns, name)(scale="minmax", random_state=0) for name in ns.LEARNERS.values()]
expected = [model.fit(X, y).predict(X).tolist() for model in models]

class RandomState(np.random.RandomState):
    permutation = narrowed(np.random.RandomState.permutation)

np.arange, np.random.RandomState = narrowed(np.arange), RandomState
print([model.fit(X, y.astype(np.int32)).predict(X).tolist() for model in models] == expected)
"""
    assert python(code) == "True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_c_means_runs_in_a_fork_of_a_process_that_has_run_it():
    code = """
import multiprocessing, numpy as np, neurosim as ns

def fit():
    return ns.FuzzyCMeans(3, random_state=0).fit(np.random.RandomState(0).rand(50_000, 8)).n_iter_

expected = fit()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(fit).get(60) == expected)
"""
    assert python(code) == "True\n"


def test_a_cache_that_is_cut_short_is_compiled_again(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    expected, files = python(FIT, env=environment), sorted(tmp_path.rglob("*.nb?"))
    sizes = {file: file.stat().st_size * (n % 2) // 2 for n, file in enumerate(files[::3])}
    for file, size in sizes.items():
        os.truncate(file, size)
    assert python(FIT, env=environment) == expected
    assert sizes
    assert all(file.stat().st_size > size for file, size in sizes.items())


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_cache_without_room_is_done_without(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    assert python(full + FIT, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) == "[0 0 1 1]\n"
