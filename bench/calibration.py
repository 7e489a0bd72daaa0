"""Check the studies' claims on fresh seeds: ``python bench/calibration.py [FOLDER]``."""

import argparse
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import tables
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import train_test_split

import neurosim as ns

FRESH, TOLERANCE = range(100_000, 100_200), 0.01
MODELS = ns.LVQ(), ns.Perceptron()


class Claim(NamedTuple):
    study: str
    purpose: str
    parameters: dict
    holds: bool
    score: float | None = None
    float_parameters: dict | None = None


def scores(model, X, y, claims, seed):
    """Return the score of each claim's model and of its float64 twin, without the studies' code."""
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    rows, new_rows, labels, truth = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=seed
    )
    fitted = {}

    def trained(parameters):
        if repr(parameters) not in fitted:
            own = clone(model).set_params(random_state=seed, **parameters)
            fitted[repr(parameters)] = own.fit(rows, labels)
        return fitted[repr(parameters)]

    pairs = []
    for claim in claims:
        try:
            twin = trained(claim.float_parameters or {})
        except ns.DivergenceError:
            pairs.append([np.nan, np.nan])
            continue
        if claim.purpose == "inference":
            own = twin.with_precision(claim.parameters["precision"])
        else:
            own = trained(claim.parameters)
        pairs.append([each.score(new_rows, truth) for each in (own, twin)])
    return pairs


def claims_of(model, X, y):
    """Yield what the three studies claim."""
    result = ns.sweep(model, X, y, precisions=range(2, 17))
    for purpose in "learning", "inference", "tuned":
        for need in filter(None, result.needs(purpose).values()):
            parameters = need.parameters | {"precision": need.formats}
            yield Claim("sweep", purpose, parameters, True, need.score, need.float_parameters)
            narrower = result.table[result.table["precision"] == need.least - 1]
            if len(narrower) and purpose != "tuned":
                formats = narrower["formats" if purpose == "learning" else "rounded_formats"]
                yield Claim("sweep", purpose, {"precision": formats.iloc[0]}, False)
    for bits in 4, 6, 8:
        compared = ns.compare(clone(model).set_params(precision=bits), X, y)
        if compared.verdict != "undecided":
            given = {"precision": compared.model.precision_}
            yield Claim("compare", "learning", given, compared.verdict == "healthy")
        if compared.cure and "not shown" not in str(compared.diagnosis):
            yield Claim("compare", "cure", {"precision": compared.cure}, True)
    least = ns.minimize_bits(model, X, y)
    for answer in least.learning, least.inference:
        if answer.precision:
            yield Claim("minimize_bits", answer.purpose, answer.parameters, True, answer.score)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    usual = ["iris", "sonar", "digits", "pendigits", "red wine"]
    parser.add_argument("--data", nargs="+", default=usual)
    options, tally, errors = parser.parse_args(), Counter(), []
    for name, (X, y) in tables.load(options.folder, noisy=True).items():
        for model in MODELS if name.rstrip("*") in options.data else ():
            claims = list(claims_of(model, X, y))
            jobs = (delayed(scores)(model, X, y, claims, seed) for seed in FRESH)
            means = np.nanmean(Parallel(-1, backend="multiprocessing")(jobs), axis=0)
            for claim, (score, twin) in zip(claims, means if claims else (), strict=True):
                tally["claims"] += 1
                if claim.score is not None:
                    errors.append(abs(score - claim.score))
                if (twin - score <= TOLERANCE) != claim.holds:
                    tally["false"] += 1
                    print(f"False: {claim} loses {twin - score:.4f}")
            print(name, model, dict(tally), flush=True)
    print(f"{tally['false']} of {tally['claims']} claims are false.")
    print(f"Printed scores are off by {np.mean(errors):.4f}, and by {max(errors):.4f} at most.")


if __name__ == "__main__":
    main()
