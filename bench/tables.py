"""The data sets that users bring: from a folder of the public files, or made in their shapes."""

import functools
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import minmax_scale

import neurosim as ns

FOLDER = None
"""Where the public files are, if the command was told."""
BUILT_IN = {"iris": "iris", "breast cancer": "breast_cancer", "digits": "digits"}
FILES = {  # A pattern for the file's name, and its rows, features and classes.
    "sonar": ("sonar*", (208, 60, 2)),
    "pendigits": ("pendigits*.tra", (7494, 16, 10)),
    "letter": ("letter*", (20_000, 16, 26)),
}


def made(rows, features, classes):
    """Return overlapping classes of three blobs each."""
    random = np.random.default_rng(features)
    blob = random.permutation(rows) % (3 * classes)
    centres = random.standard_normal((3 * classes, features)) * 4 / features**0.5
    return in_unit_cube(centres[blob] + random.standard_normal((rows, features)), blob % classes)


def in_unit_cube(X, y):
    return np.ascontiguousarray(minmax_scale(X).clip(0, 1)), np.unique(y, return_inverse=True)[1]


def load(folder=None, more=False, noisy=False):
    """Return each set's rows, scaled to [0, 1], and classes. A star marks a set that was made."""
    built_in = BUILT_IN | {"wine": "wine"} if more else BUILT_IN
    files = FILES | {"ionosphere": ("ionosphere*", (351, 34, 2))} if more else FILES
    sets = {
        name: in_unit_cube(*getattr(datasets, f"load_{own}")(return_X_y=True))
        for name, own in built_in.items()
    }
    files = files | {"red wine": ("winequality-red*", (1599, 11, 6))} if noisy else files
    for name, (pattern, shape) in files.items():
        found = sorted(Path(folder).glob(pattern)) if folder else []
        if found:
            sets[name] = in_unit_cube(*ns.read_table(found[0]))
        else:
            sets[f"{name}*"] = made(*shape)
    return sets


@functools.cache
def real():
    return load(FOLDER)


def pendigits():
    return next(rows for name, rows in real().items() if name.startswith("pendigits"))
