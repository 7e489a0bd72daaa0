"""The multi-layer net beside scikit-learn's, and beside a plain loop in C."""

import ctypes
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import tables
from native_peers import SOURCES, program
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from timing import MissingPeerError, Row, beside, race, vector_unit

import neurosim as ns

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist.
UNITS, EPOCHS, FRAC, ACTIVATION_FRAC, RATE_SHIFT = 128, 10, 10, 3, 8
IMAGE_FORMATS = {"input": "u8/8", "activation": f"u8/{ACTIVATION_FRAC}"}
IMAGE_FORMATS |= dict.fromkeys(["weight", "bias"], f"s12/{FRAC}:stochastic")


def peer_fit(X, y, units, epochs):
    """Train scikit-learn's net by SGD on its default batches of 200 rows."""
    peer = MLPClassifier(units, solver="sgd", learning_rate_init=0.05, max_iter=epochs)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return peer.set_params(n_iter_no_change=epochs, random_state=0).fit(X, y)


def c_fit(X, y, start):
    """Return a call that makes the passes in C, and gives the weights that it ends with."""
    sizes = dict(EPOCHS=EPOCHS, ROWS=len(X), WIDTH=X.shape[1], UNITS=UNITS, CLASSES=y.max() + 1)
    sizes |= dict(FRAC=FRAC, ACTIVATION_FRAC=ACTIVATION_FRAC, RATE_SHIFT=RATE_SHIFT)
    machine = "haswell" if vector_unit() == "AVX2" else "native"
    with tempfile.TemporaryDirectory() as folder:
        command = [program("gcc"), "-shared", "-fPIC", "-O3", f"-march={machine}"]
        command += [SOURCES / "mlp_int16.c", "-o", library := Path(folder) / "mlp.so"]
        subprocess.run(command + [f"-D{name}={n}" for name, n in sizes.items()], check=True)
        train = ctypes.CDLL(str(library)).train
    codes, scales = np.int16(X * 256), (2 ** (FRAC + 8), 2 ** (FRAC + ACTIVATION_FRAC))

    def run():
        coefs = [np.array(np.round(w.T * 2**FRAC), np.int16, order="C") for w in start[0]]
        biases = [np.int32(b * scale) for b, scale in zip(start[1], scales, strict=True)]
        train(*(a.ctypes for a in (codes, y, coefs[0], biases[0], coefs[1], biases[1])))
        intercepts = [b / scale for b, scale in zip(biases, scales, strict=True)]
        return [w.T / 2**FRAC for w in coefs], intercepts

    return run


def images():
    """Time ten passes over Fashion-MNIST, in order and at a constant rate."""
    if not FASHION.exists():
        raise MissingPeerError("dataset-fashion-mnist")
    pixels, y = ns.read_table(FASHION / "train-images-idx3-ubyte.gz")
    X, y = pixels / 256, np.asarray(y, np.int64)
    model = ns.MLP(hidden=UNITS, loss="hinge", learning_rate=2.0**-RATE_SHIFT, scale=None)
    model.set_params(schedule="constant", epochs=1, shuffle=False, random_state=0)
    untrained = model.untrained().fit(X[:1000], y[:1000])
    start = untrained.coefs_, untrained.intercepts_
    model.set_params(init=start, precision=IMAGE_FORMATS).fit(X, y)
    # With every point given, a fit needs no float run.
    model.set_params(epochs=EPOCHS, precision=model.precision_)
    contenders = {"12 bits, stochastic": partial(model.fit, X, y)}
    contenders["scikit-learn, float32"] = partial(peer_fit, np.float32(X), y, UNITS, EPOCHS)
    contenders["plain C"] = c_fit(X, y, start)
    own, peer, loop = race(contenders).values()
    score = own.result.score(X, y)
    yield Row(own, peer, beside(score, peer.result.score(X, y)), faster=2)
    from_c = ns.MLP(init=loop.result, epochs=0, scale=None).fit(X[:100], y[:100])
    yield Row(own, loop, beside(score, from_c.score(X, y)), within=1.3)


def small(epochs=20):
    """Time whole fits of a 16-32-10 net, with default settings."""
    X, y = tables.made(*tables.FILES["pendigits"][1])
    X = (X - X.mean(axis=0)) / X.std(axis=0)

    def fit(precision):
        return lambda: ns.MLP(epochs=epochs, precision=precision, random_state=0).fit(X, y)

    contenders = {"float64": fit(None), "8 bits": fit(8)}
    contenders["8 bits, points given"] = fit(fit(8)().precision_)
    contenders["scikit-learn"] = partial(peer_fit, X, y, 32, epochs)
    *ours, peer = race(contenders).values()
    for own in ours:
        yield Row(own, peer, beside(own.result.score(X, y), peer.result.score(X, y)), faster=2)
    for own in ours[1:]:
        scores = beside(own.result.score(X, y), ours[0].result.score(X, y))
        yield Row(own, ours[0], scores, within=1)


CONTESTS = {"mlp-images": images, "mlp-small": small}
