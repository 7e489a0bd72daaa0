"""Whole fits, beside a peer that computes the same."""

from functools import partial

import fits
import native_peers
import peers
from sklearn.base import clone
from timing import Row, beside, race, same


def against_float(make_fit, name, make_peer, learned, targets, tolerance=0.0, **parameters):
    """Race float64 and 8 bits against a peer in float64, which returns the array `learned`."""
    fit = make_fit()
    fit.model.set_params(**parameters)
    times = race({name: make_peer(fit)} | fit.both())
    peer, double, byte = times.values()
    theirs = getattr(peer.result, learned, peer.result)
    check = same(getattr(double.result, learned), theirs, learned, tolerance)
    yield Row(double, peer, check, faster=targets[0])
    check = beside(fit.score(byte.result), fit.score(double.result))
    yield Row(byte, peer, check, faster=targets[1])


def with_found_formats():
    """Race the ten-class perceptron in the formats that ``precision=8`` picks for it."""
    fit = fits.perceptron_10()
    searching = partial(clone(fit.model).set_params(precision=8).fit, fit.X, fit.y)
    contenders = {"scikit-learn": peers.scikit_learn_perceptron(fit)}
    contenders |= {"8 bits, as picked": fit.at(searching().precision_), "precision=8": searching}
    peer, *ours = race(contenders).values()
    for own, faster in zip(ours, (15, None), strict=True):
        yield Row(own, peer, beside(fit.score(own.result), fit.score(peer.result)), faster=faster)


def bit_true_lvq(name, make_peer, **target):
    fit = fits.lvq()
    peer, ours = race({name: make_peer(fit), "8-bit": fit.at(8)}).values()
    yield Row(ours, peer, same(ours.result.prototypes_, peer.result, "codes"), **target)


SCIKIT_LEARN = "scikit-learn", peers.scikit_learn_perceptron, "coef_"
BLAS = "NumPy with BLAS", peers.numpy_sigmoid, "coef_", (1, 1), 1e-9
ARTLIB = "artlib, C++", peers.artlib, "weights_"

CONTESTS = {
    name: partial(against_float, *setting)
    for name, setting in {
        "perceptron-2": (fits.perceptron_2, *SCIKIT_LEARN, (1.5, 2)),
        "perceptron-10": (fits.perceptron_10, *SCIKIT_LEARN, (4, 15)),
        "sigmoid-2": (fits.sigmoid_2, *BLAS),
        "sigmoid-10": (fits.sigmoid_10, *BLAS),
        "art-artlib": (fits.art, *ARTLIB, (8, 40)),
        "art-numpy": (fits.art, "NumPy loop", peers.numpy_art, "weights_", (8, 40)),
        "artmap": (fits.artmap, *ARTLIB, (5, 15)),
        "c-means": (
            *(fits.c_means, "scikit-fuzzy", peers.scikit_fuzzy),
            *("cluster_centers_", (10, 10), 1e-6),
        ),
        "lvq-numpy": (fits.lvq, "NumPy, cached norms", peers.numpy_lvq, "prototypes_", (5, 10)),
    }.items()
} | {
    "perceptron-10-picked": with_found_formats,
    "lvq-r": partial(
        against_float,
        *(fits.lvq, "R's class", native_peers.r_lvq, "prototypes_", (5, 10)),
        schedule="linear",
    ),
    "lvq-c": partial(bit_true_lvq, "C on int16", native_peers.c_lvq, within=1.5),
    "lvq-apytypes": partial(bit_true_lvq, "APyTypes", peers.apytypes_lvq, faster=70),
    "lvq-ap-fixed": partial(bit_true_lvq, "ap_fixed, C++", native_peers.ap_fixed_lvq, faster=300),
}
