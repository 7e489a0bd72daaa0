"""Area and cycles of cores, from Yosys: ``python bench/cores.py``."""

import warnings

from tables import made

import neurosim as ns
from neurosim.hardware.verilog import build_core

X, y = made(600, 16, 10)
FORMATS = {"input": "s8/6", "weight": "s8/6", "rate": "u8/8"}
LFSR = FORMATS | {"weight": "s8/6:stochastic_lfsr"}
LANES = 1, 4, 16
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


def cycles(model, lanes):
    core = build_core(model, "model", lanes, True, None)
    worst, typical = core.cycles["learn"], core.typical_cycles["learn"]
    return f"{core.cycles['predict']:,} / {worst:,}" + (
        f" ({typical:,})" if typical < worst else ""
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Learner | LUTs | DSPs | Block RAMs |", *(f"Cycles, lanes={n} |" for n in LANES))
    print("|---|", "--:|" * (3 + len(LANES)), sep="")
    for name, model in MODELS.items():
        model.set_params(random_state=0, epochs=2).fit(X, y)
        taken = ns.measure(model, "ice40-up5k", route=False)
        cells = f"{taken.luts:,}", taken.dsps, taken.block_rams, *(cycles(model, n) for n in LANES)
        print(f"| {name} |", *(f"{cell} |" for cell in cells), flush=True)
