"""The peers in C, C++ and R, whose sources are in native/. Each does LVQ1."""

import ctypes
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from timing import Measured, MissingPeerError, vector_unit

import neurosim as ns

SOURCES = Path(__file__).parent / "native"


def program(name):
    if shutil.which(name) is None:
        raise MissingPeerError(name)
    return name


def shared_library(compiler, source, settings, *options):
    """Compile a source with some macros defined, and load it."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "peer.so"
        command = [program(compiler), "-shared", "-fPIC", *options, SOURCES / source, "-o", library]
        subprocess.run(command + [f"-D{name}={n}" for name, n in settings.items()], check=True)
        return ctypes.CDLL(str(library))


def compiled(compiler, source, fit, *options):
    """Compile a loop for the fit's shape and formats, and return a call that trains in place."""
    form = ns.parse_format(fit.formats(8)["weight"])
    units, width = fit.model.init.shape
    settings = dict(
        ROWS=len(fit.X), UNITS=units, WIDTH=width, WORD_BITS=form.bits, FRAC=form.frac_bits
    )
    settings["EPOCHS"] = fit.model.epochs
    settings["RATE_SHIFT"] = round(-np.log2(fit.model.learning_rate))
    train = shared_library(compiler, source, settings, *options).train

    def run(X, prototypes):
        train(*(array.ctypes for array in (X, fit.y, prototypes, fit.model.init_labels)))
        return prototypes

    return run


def c_lvq(fit, source="lvq_int16.c"):
    """Run the loop alone: its inputs are codes already, and it counts nothing."""
    machine = "haswell" if vector_unit() == "AVX2" else "native"
    train = compiled("gcc", source, fit, "-O3", f"-march={machine}")
    form = ns.parse_format(fit.formats(8)["weight"])
    X, start = (form.encode(values).astype(np.int16) for values in (fit.X, fit.model.init))
    return lambda: form.decode(train(X, start.copy()))


def avx2_lvq(fit):
    if not vector_unit().startswith("AVX"):
        raise MissingPeerError("AVX2")
    return c_lvq(fit, "lvq_avx2.c")


def ap_fixed_lvq(fit):
    package = find_spec("hls4ml")
    if package is None:
        raise MissingPeerError("hls4ml")
    headers = Path(package.origin).parent / "templates" / "vivado" / "ap_types"
    train = compiled("g++", "lvq_ap_fixed.cpp", fit, "-O3", "-DNDEBUG", "-isystem", headers)
    return lambda: train(fit.X, fit.model.init.copy())


def r_lvq(fit):
    """Run R's `class`, whose rate falls linearly. R times the call itself."""
    if subprocess.run([program("Rscript"), "-e", "library(class)"], capture_output=True).returncode:
        raise MissingPeerError("R's package class")
    ours = fit.model

    def run():
        with tempfile.TemporaryDirectory() as folder:
            arrays = dict(X=fit.X.T, y=fit.y, W=ours.init.T, labels=ours.init_labels)
            for name, array in arrays.items():
                array.astype(np.float64).tofile(Path(folder) / name)
            command = ["Rscript", SOURCES / "lvq.R", repr(ours.learning_rate)]
            seconds = float(subprocess.check_output(command, cwd=folder))
            return Measured(np.fromfile(Path(folder) / "W").reshape(ours.init.T.shape).T, seconds)

    return run
