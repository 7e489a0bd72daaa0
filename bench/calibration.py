"""Check the studies' claims on fresh seeds: ``python bench/calibration.py [FOLDER]``."""

import argparse
import warnings
from collections import Counter

import numpy as np
import tables
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import train_test_split

import neurosim as ns

FRESH, TOLERANCE = range(100_000, 100_200), 0.01
MODELS = ns.LVQ(), ns.Perceptron()


def scores(model, X, y, claims, seed):
    """Return float64's score and that of each claim, without any code of the studies."""
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    rows, new_rows, labels, truth = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=seed
    )
    start = clone(model).set_params(random_state=seed)
    models = [twin := clone(start).fit(rows, labels)]
    for _, purpose, parameters, _ in claims:
        if purpose == "inference":
            models.append(twin.with_precision(parameters["precision"]))
        else:
            models.append(clone(start).set_params(**parameters).fit(rows, labels))
    return [each.score(new_rows, truth) for each in models]


def claims_of(model, X, y, tally):
    """Yield each claim's study, purpose and parameters, and whether it says that they do."""
    result = ns.sweep(model, X, y, precisions=range(2, 17))
    for purpose in "learning", "inference", "tuned":
        for need in result.needs(purpose).values():
            tally["answers"] += 1
            tally["settled"] += bool(need) and need.bits - need.least <= 1
            if need:
                yield "sweep", purpose, need.parameters, True
            if need and need.least > 2 and purpose != "tuned":
                yield "sweep", purpose, {"precision": need.least - 1}, False
    for bits in 6, 8:
        verdict = ns.compare(clone(model).set_params(precision=bits), X, y).verdict
        if verdict != "undecided":
            yield "compare", "learning", {"precision": bits}, verdict == "healthy"
    least = ns.minimize_bits(model, X, y)
    if least.precision:
        yield "minimize_bits", "learning", least.parameters, True
    if least.inference.precision:
        yield "minimize_bits", "inference", {"precision": least.inference.precision}, True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--data", nargs="+", default=["iris", "sonar", "digits", "pendigits"])
    options, total = parser.parse_args(), Counter()
    for name, (X, y) in tables.load(options.folder).items():
        for model in MODELS if name.rstrip("*") in options.data else ():
            claims = list(claims_of(model, X, y, tally := Counter()))
            jobs = (delayed(scores)(model, X, y, claims, seed) for seed in FRESH)
            twin, *own = np.mean(Parallel(-1, backend="multiprocessing")(jobs), axis=0)
            for (study, purpose, parameters, holds), score in zip(claims, own, strict=True):
                tally["claims"] += 1
                if (twin - score <= TOLERANCE) != holds:
                    tally["false"] += 1
                    print(f"False: {study}, {purpose}, {parameters} loses {twin - score:.4f}")
            print(name, model, dict(tally), flush=True)
            total += tally
    print(f"{total['false']} of {total['claims']} claims are false.")


if __name__ == "__main__":
    main()
