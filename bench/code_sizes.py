"""The bytes of exported C on a Cortex-M0: ``python bench/code_sizes.py``."""

import re
import subprocess
import tempfile

from sklearn.datasets import load_iris

import neurosim as ns

X, y = load_iris(return_X_y=True)
print("| Learner | Code | Constants and trained state | RAM |\n|---|--:|--:|--:|")
for learner in ns.Perceptron, ns.SingleLayerNet, ns.LVQ, ns.FuzzyART, ns.FuzzyARTMAP:
    with tempfile.TemporaryDirectory() as folder:
        header, source = ns.export_c(
            learner(precision=8, scale="minmax", random_state=0).fit(X, y), folder
        )
        options = ["-mcpu=cortex-m0", "-mthumb", "-Os", "-ffreestanding", "-c", source]
        subprocess.run(["arm-none-eabi-gcc", *options], cwd=folder, check=True)
        sizes = subprocess.check_output(
            ["arm-none-eabi-size", "-A", "model.o"], cwd=folder, text=True
        )
        code, data = (
            sum(map(int, re.findall(rf"\.{n}\S* +(\d+)", sizes))) for n in ("text", "rodata")
        )
        [state] = re.findall(r"takes at most (\d+) bytes", header.read_text())
    print(f"| `{learner.__name__}` | {code} | {data} | {state} |")
