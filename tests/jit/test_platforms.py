"""Other integer sizes, forks, and a compile cache in a bad state."""

import os
import sys

import pytest
from support import python

# The least program that keeps both a loop and a kernel on disk.
DOUBLE = """
import numpy as np, neurosim as ns
from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.resolve import Expectations, Range
from neurosim.equations.terms import Signal
from neurosim.formats.precision import Request
from neurosim.jit.caching import compile_loop
from neurosim.jit.codegen.calls import make_callable

weight = Signal("weight")

@equation(weight)
def double(w):
    return weight(w + w)

def loop(paths, code):
    return double(paths[0], code)

make_callable(double)
known = Expectations({"weight": Range(-1, 1)}, {}, {}, {}, {}, {}, {})
datapath = Datapath({double: True}, {"weight": Request(ns.parse_format("s8/6"))}, known, 0)
compiled = compile_loop(loop, (datapath.paths, 0))
print(compiled(datapath.paths, 21), compiled(datapath.paths, 100))
"""


def run_with_cache_in(folder, first_line=""):
    """Run `DOUBLE` from a file, since Numba caches nothing else, and return what it prints."""
    script = folder / "double.py"
    if not script.exists():
        script.write_text(DOUBLE)
    code = f"{first_line}\nimport sys; sys.path.insert(0, {str(folder)!r}); import double"
    return python(code, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")})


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
    assert run_with_cache_in(tmp_path) == "42 127\n"
    [loop_index], [kernel_code] = tmp_path.rglob("*loop*.nbi"), tmp_path.rglob("kernels*.nbc")
    sizes = {loop_index: 0, kernel_code: kernel_code.stat().st_size // 2}
    for file, size in sizes.items():
        os.truncate(file, size)
    assert run_with_cache_in(tmp_path) == "42 127\n"
    assert all(file.stat().st_size > size for file, size in sizes.items())


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_cache_without_room_is_done_without(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    assert (
        run_with_cache_in(tmp_path, f"{full}; import sys; sys.dont_write_bytecode = 1")
        == "42 127\n"
    )
    assert not list(tmp_path.rglob("*.nbc"))
