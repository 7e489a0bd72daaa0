"""What wider words, narrowed signals, stochastic rounding, single calls and more rows cost."""

import tracemalloc
from dataclasses import replace
from functools import partial

import fits
import numpy as np
import peers
from sklearn.base import clone
from sklearn.linear_model import Perceptron
from sklearn.neighbors import KNeighborsClassifier
from timing import Check, Measured, Row, beside, race, same

import neurosim as ns

FITS = {
    "perceptron-2": fits.perceptron_2,
    "perceptron-10": fits.perceptron_10,
    "lvq": fits.lvq,
    "art": fits.art,
    "c-means": fits.c_means,
}
SUMMED = ("difference", "product", "accumulator", "output", "update")
STREAM_ROWS = 500


def narrowed(formats):
    """Take the last bit from every computed signal, and make each sum one that can saturate."""
    narrow = dict(formats)
    for name in SUMMED:
        if name in formats:
            form = formats[name]
            fewer = 2 if name in ("accumulator", "output") else 1
            narrow[name] = replace(form, bits=form.bits - fewer, frac_bits=form.frac_bits - 1)
    return narrow


def costs(make_fit):
    fit = make_fit()
    drawn = fit.formats(8)
    drawn["weight"] = replace(ns.parse_format(drawn["weight"]), rounding="stochastic")
    wider = {f"{bits}-bit": fit.at(bits) for bits in (12, 16)}
    variants = {
        "every signal narrowed": fit.at(narrowed(fit.at(8)().precision_)),
        "stochastic weights": fit.at(drawn),
        "stochastic_lfsr": fit.at(
            drawn | {"weight": replace(drawn["weight"], rounding="stochastic_lfsr")}
        ),
    }
    times = race(fit.both() | wider | variants)
    for name, base, within in (
        ("12-bit", "float64", 1),
        ("16-bit", "float64", 1),
        ("every signal narrowed", "float64", 8),
        ("stochastic weights", "8-bit", 1.5),
        ("stochastic_lfsr", "stochastic weights", 1.5),
    ):
        scores = (fit.score(times[side].result) for side in (name, base))
        yield Row(times[name], times[base], beside(*scores), within=within)


def imperfections(make_fit):
    fit = make_fit()
    variants = {name: fit.at(name) for name in ("float16", "float8_e4m3fn")}
    if "device" in fit.model.get_params():
        flaws = dict(noise=0.1, gain_spread=0.1, asymmetry=0.02, decay=1e-7)
        variants["device with every flaw"] = fit.at(
            device=ns.Device(limits=32, levels=2**16, **flaws)
        )
    plain, *others = race({"float64": fit.at()} | variants).values()
    for other in others:
        scores = fit.score(other.result), fit.score(plain.result)
        yield Row(other, plain, beside(*scores), within=10)


def predict(make_fit):
    """Give scikit-learn the weights that we learned."""
    fit = make_fit()
    for name, run in fit.both().items():
        ours = run()
        if isinstance(ours, ns.LVQ):
            peer = KNeighborsClassifier(1, algorithm="brute")
            peer.fit(ours.prototypes_, ours.prototype_labels_)
        else:
            peer = peers.scikit_learn_perceptron(replace(fit, X=fit.X[:99], y=fit.y[:99]))()
            peer.coef_, peer.intercept_ = ours.coef_, ours.intercept_
        calls = {name: partial(ours.predict, fit.X), "scikit-learn": partial(peer.predict, fit.X)}
        mine, theirs = race(calls).values()
        seen = ours.precision_["input"].quantize(fit.X[:20_000])
        # Equal distances are common in 8 bits, and scikit-learn settles them in its own way.
        agreement = np.mean(mine.result[: len(seen)] == peer.predict(seen))
        check = Check(agreement > 0.999, f"{agreement:.2%} equal labels")
        yield Row(mine, theirs, check, faster=1)


def one_sample_at_a_time():
    fit = fits.perceptron_2()

    def stream(unfitted):
        model = clone(unfitted).partial_fit(fit.X[:1], fit.y[:1], classes=[0, 1])
        for row in range(1, STREAM_ROWS):
            model.partial_fit(fit.X[row : row + 1], fit.y[row : row + 1])
        return model

    models = {
        "scikit-learn": Perceptron(eta0=fit.model.learning_rate),
        f"float64, {STREAM_ROWS} calls": fit.model,
        f"8-bit, {STREAM_ROWS} calls": clone(fit.model).set_params(precision=fit.formats(8)),
    }
    peer, double, byte = race({name: partial(stream, m) for name, m in models.items()}).values()
    yield Row(double, peer, same(double.result.coef_, peer.result.coef_, "coef_"), faster=4)
    yield Row(byte, peer, beside(fit.score(byte.result), fit.score(peer.result)), faster=4)


def peak_memory(name, run):
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Measured(None, peak, name)


def growth(make_fit):
    """Ten times the rows may cost twelve times as much, since they no longer fit any cache."""
    usual = make_fit()
    if "max_categories" in usual.model.get_params():
        usual.model.set_params(max_categories=100)  # Or later rows would meet more categories.
    large = usual.repeated(10)
    for (name, small), big in zip(usual.both().items(), large.both().values(), strict=True):
        calls = {f"{name}, 10× the rows": big, name: small}
        many, few = race(calls).values()
        check = beside(large.score(many.result), usual.score(few.result))
        yield Row(many, few, check, within=12)
        data = Check(True, f"({large.X.nbytes / 1e6:,.0f} MB of data)")
        yield Row(*(peak_memory(*call) for call in calls.items()), data, within=12, unit="MB")


CONTESTS = (
    {f"cost-{name}": partial(costs, fit) for name, fit in FITS.items()}
    | {f"imperfect-{name}": partial(imperfections, fit) for name, fit in FITS.items()}
    | {f"predict-{name}": partial(predict, FITS[name]) for name in list(FITS)[:3]}
    | {"partial-fit": one_sample_at_a_time}
    | {f"growth-{name}": partial(growth, fit) for name, fit in FITS.items()}
)
