"""Check a hand-written Verilog core against neurosim's golden vectors.

The core in lvq1.v learns the iris data in Icarus Verilog, and testbench.v dumps its signals. The
first run matches the simulator. The second rounds ties wrongly, and `verify` says where that shows.
"""

import subprocess
from pathlib import Path

from sklearn.datasets import load_iris
from sklearn.utils import shuffle

import neurosim as ns

SOURCES = sorted(Path(__file__).resolve().parent.glob("*.v"))


def simulate(model, steps, folder, ties_to_even=True):
    """Run the core with the model's sizes and formats, and return what `verify` says."""
    units, features = model.prototypes_.shape
    settings = dict(STEPS=steps, UNITS=units, FEATURES=features, TIES_TO_EVEN=int(ties_to_even))
    for signal in "input", "weight", "rate":
        signal_format = model.precision_[signal]
        settings[f"{signal.upper()}_BITS"] = signal_format.bits
        settings[f"{signal.upper()}_FRAC"] = signal_format.frac_bits
    overrides = [f"-Ptestbench.{name}={value}" for name, value in settings.items()]
    subprocess.run(
        ["iverilog", "-g2005", "-o", "core", *overrides, *SOURCES], cwd=folder, check=True
    )
    subprocess.run(["vvp", "core"], cwd=folder, check=True, capture_output=True)
    return ns.verify(folder, Path(folder, "dump.txt"))


if __name__ == "__main__":
    X, y = shuffle(*load_iris(return_X_y=True), random_state=0)
    precision = {"input": "s8/6", "weight": "s10/8", "rate": "u4/7"}
    model = ns.LVQ(prototypes_per_class=2, scale="minmax", precision=precision, random_state=0)
    model.set_params(epochs=0).fit(X, y)  # The starting weights, for the core to train.
    ns.export_vectors(model, X, y, "vectors", epochs=5)
    print("As specified:", simulate(model, 5 * len(X), "vectors"))
    print("With ties rounded up:", simulate(model, 5 * len(X), "vectors", ties_to_even=False))
