"""Area, clock and cycles of cores, from Yosys and nextpnr: ``python bench/cores.py``."""

import warnings

from joblib import Parallel, delayed
from tables import made

import neurosim as ns

X, y = made(600, 16, 10)
FORMATS = {"input": "s8/6", "weight": "s8/6", "rate": "u8/8"}
LFSR = FORMATS | {"weight": "s8/6:stochastic_lfsr"}
CHIPS = ("ice40-up5k", 1), ("ice40-up5k", 4), ("ecp5-25k", 16)
MODELS = {
    "LVQ1, 30 prototypes": ns.LVQ(precision=FORMATS),
    "The same with `stochastic_lfsr`": ns.LVQ(precision=LFSR),
    "LVQ3": ns.LVQ(rule="lvq3", precision=FORMATS),
    "Perceptron": ns.Perceptron(precision=FORMATS),
    "Sigmoid net": ns.SingleLayerNet(precision=FORMATS | {"activation": 8}, learning_rate=0.5),
    "LMS": ns.LMS(precision=FORMATS | {"target": "s8/3"}, learning_rate=2**-6, power=1),
    "Fuzzy ART, 30 categories": ns.FuzzyART(precision=8, max_categories=30),
    "Fuzzy ARTMAP, 30 categories": ns.FuzzyARTMAP(precision=8, max_categories=30),
    "Mark I, 64 association units": ns.MarkI(
        precision=8, n_association=64, retina=(4, 4), device=None
    ),
}


def cell(model, chip, lanes):
    with warnings.catch_warnings(action="ignore"):
        taken = ns.measure(model.set_params(random_state=0, epochs=2).fit(X, y), chip, lanes)
    clock = f"{taken.mhz:.0f}" if taken.mhz else "too large"
    return f"{taken.luts:,} / {taken.dsps} / {clock} / {taken.learn_cycles:,}"


if __name__ == "__main__":
    print("| LUTs / DSPs / MHz / cycles to learn |", *(f"{c}, lanes={n} |" for c, n in CHIPS))
    print("|---|", "--:|" * len(CHIPS), sep="")
    for name, model in MODELS.items():
        cells = Parallel(-1)(delayed(cell)(model, *each) for each in CHIPS)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
