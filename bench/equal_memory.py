"""``design`` beside emlearn at equal flash: ``python bench/equal_memory.py FOLDER``.

The folder has pendigits.tra and pendigits.tes. The peer's best model is picked on the test rows,
which favours it. Its trees are compiled for a Cortex-M0, and a net counts only its float weights.
"""

import subprocess
import sys
import tempfile
import warnings
from itertools import product
from pathlib import Path

import emlearn
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import neurosim as ns

np.seterr(all="warn", under="ignore")  # Importing emlearn makes NumPy raise on underflow.
X, y = ns.read_table(Path(sys.argv[1], "pendigits.tra"))
X_test, y_test = ns.read_table(Path(sys.argv[1], "pendigits.tes"))


def trees(model):
    """Return the flash that emlearn's code for some trees takes, and their score."""
    code = emlearn.convert(model.fit(X, y), dtype="int16_t").save(name="model")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(code)
        flags = *ns.TARGETS["cortex-m0"].flags, "-ffreestanding", "-ffunction-sections", "-nostdlib"
        link = "-Wl,--gc-sections,-e,model_predict,--unresolved-symbols=ignore-all"
        subprocess.run(["arm-none-eabi-gcc", *flags, link, "model.c"], cwd=folder, check=True)
        sizes = subprocess.check_output(["arm-none-eabi-size", "a.out"], cwd=folder).split()
    return int(sizes[6]), model.score(X_test, y_test)


def net(hidden):
    with warnings.catch_warnings(action="ignore"):
        model = MLPClassifier((hidden,), max_iter=400, random_state=0).fit(X / 100, y)
    size = 4 * sum(map(np.size, model.coefs_ + model.intercepts_))
    return size, model.score(X_test / 100, y_test)


PEERS = {
    "tree": [
        trees(DecisionTreeClassifier(max_leaf_nodes=n, random_state=0)) for n in range(50, 400, 25)
    ],
    "forest": [
        trees(RandomForestClassifier(count, max_leaf_nodes=leaves, random_state=0))
        for count, leaves in product((3, 5, 8, 12), (15, 25, 40, 60, 100, 150))
    ],
    "net": [net(hidden) for hidden in (12, 16, 20, 28, 36, 44)],
}
print("| RAM | Design | Flash | Accuracy |", *(f"emlearn's {kind} |" for kind in PEERS))
print("|--:|---|--:|--:|", "--:|" * len(PEERS), sep="")
for ram in 1536, 4096:
    found = ns.design(X, y, target="cortex-m0", ram=ram, test=(X_test, y_test))
    flash = found.resources.flash_bytes
    best = (max(score for size, score in own if size <= flash) for own in PEERS.values())
    row = f"| {ram:,} | {found.conclusion[0].partition('. ')[0]} | {flash:,} | {found.score:.3f} |"
    print(" ".join(row.split()), *(f"{score:.3f} |" for score in best))
