"""The peers in Python. Each takes one of our fits and returns the call that does the same."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Perceptron
from timing import peer_module

import neurosim as ns


def scikit_learn_perceptron(fit):
    model = Perceptron(eta0=fit.model.learning_rate, max_iter=fit.model.epochs, tol=None)
    return lambda: model.set_params(shuffle=False).fit(fit.X, fit.y)


def numpy_lvq(fit):
    """Find the winner by one BLAS call a sample, keeping half of each prototype's squared norm."""
    rate, labels = fit.model.learning_rate, fit.model.init_labels.tolist()

    def run():
        prototypes = fit.model.init.copy()
        half_norms = (prototypes**2).sum(axis=1) / 2
        for x, label in zip(fit.X, fit.y.tolist(), strict=True):
            winner = (half_norms - prototypes.dot(x)).argmin()
            w = prototypes[winner]
            w += (rate if labels[winner] == label else -rate) * (x - w)
            half_norms[winner] = w.dot(w) / 2
        return prototypes

    return run


def apytypes_lvq(fit):
    apy = peer_module("apytypes")
    form, labels = ns.parse_format(fit.formats(8)["weight"]), fit.model.init_labels.tolist()
    shape = dict(bits=form.bits, frac_bits=form.frac_bits)
    modes = dict(quantization=apy.QuantizationMode.RND_CONV, overflow=apy.OverflowMode.SAT)
    rate = apy.fx(fit.model.learning_rate, int_bits=-4, frac_bits=6)

    def run():
        # The workload is in range and has no ties, so APyTypes' own rule for floats does no harm.
        X, prototypes = (apy.APyFixedArray.from_float(a, **shape) for a in (fit.X, fit.model.init))
        for x, label in zip(X, fit.y.tolist(), strict=True):
            errors = x - prototypes
            winner = int((errors * errors).sum(axis=1).to_numpy().argmin())
            step = errors[winner] * (rate if labels[winner] == label else -rate)
            prototypes[winner] = (prototypes[winner] + step).cast(**shape, **modes)
        return prototypes.to_numpy()

    return run


def numpy_art(fit):
    """Weigh all categories at once for each sample, keeping their sizes."""
    choice, width = fit.model.choice, fit.X.shape[1]

    def run():
        inputs = np.hstack([fit.X, 1 - fit.X])
        weights, sizes, count = np.empty_like(inputs), np.empty(len(inputs)), 0
        for x in inputs:
            overlaps = np.minimum(weights[:count], x).sum(axis=1)
            passing = np.flatnonzero(overlaps / width >= fit.model.vigilance)
            if len(passing):
                winner = passing[(overlaps[passing] / (choice + sizes[passing])).argmax()]
                np.minimum(weights[winner], x, out=weights[winner])
            else:
                winner, weights[count] = count, x
                count += 1
            sizes[winner] = weights[winner].sum()
        return weights[:count]

    return run


def artlib(fit):
    """Run the C++ back end, on rows that are complement coded beforehand."""
    name, ours = type(fit.model).__name__, fit.model
    learner = getattr(peer_module(f"artlib.optimized.backends.cpp.{name}"), name)
    inputs = np.hstack([fit.X, 1 - fit.X])

    def run():
        model = learner(rho=ours.vigilance, alpha=ours.choice, beta=float(ours.learning_rate))
        if name == "FuzzyART":
            return np.array(model.fit(inputs).W)
        return np.array(model.fit(inputs, fit.y, epsilon=ours.epsilon).module_a.W)

    return run


def scikit_fuzzy(fit):
    cmeans, ours = peer_module("skfuzzy").cmeans, fit.model
    start = np.ascontiguousarray(fit.options["init_partition"].T)
    return lambda: cmeans(fit.X.T, ours.n_clusters, ours.m, ours.tol, ours.max_iter, init=start)[0]


def numpy_sigmoid(fit):
    """Take two matrix products an epoch, and record the loss as we do."""
    X, classes = fit.X, np.unique(fit.y)

    def run():
        targets = (fit.y[:, None] == (classes if len(classes) > 2 else classes[1:])).astype(float)
        weights, biases, losses = np.zeros((targets.shape[1], X.shape[1])), 0, []
        for _ in range(fit.model.epochs):
            outputs = expit(X @ weights.T + biases)
            errors = targets - outputs
            losses.append(np.vdot(errors, errors))
            deltas = errors * outputs * (1 - outputs)
            weights += fit.model.learning_rate * (deltas.T @ X)
            biases += fit.model.learning_rate * deltas.sum(axis=0)
        return weights

    return run
