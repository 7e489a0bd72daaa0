"""State dumps and core words from exports of 0.2.0. Running this with that release wrote them."""

import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

import neurosim as ns

FOLDER = Path(__file__).with_suffix("")
X = np.random.default_rng(0).random((80, 4))
Y = (2 * X[:, :2].sum(axis=1)).astype(int) % 3
STOCHASTIC = {"input": "u8/8", "weight": "s12/8:stochastic"}
MODELS = {
    "perceptron": ("Perceptron", dict(precision=STOCHASTIC)),
    "averaged": ("Perceptron", dict(precision=12, average=True)),
    "single-layer": ("SingleLayerNet", dict(precision=12, batch_size=4)),
    "lvq": ("LVQ", dict(precision=STOCHASTIC, rule="olvq1")),
    "fuzzy-art": ("FuzzyART", dict(precision=8)),
    "fuzzy-artmap": ("FuzzyARTMAP", dict(precision=8)),
    "lms": ("LMS", dict(precision=16)),
}
DUMP = 'FILE *file = fopen("dump", "wb"); fwrite(&model, sizeof model, 1, file); fclose(file);'


def write(name, learner, parameters):
    model = getattr(ns, learner)(epochs=2, shuffle=False, random_state=0, **parameters)
    ns.save(model.fit(X[:40], Y[:40]), FOLDER / f"{name}.npz", force=True)
    with tempfile.TemporaryDirectory() as folder:
        *_, main = ns.export_c(model, folder, test=(X[40:], Y[40:]))
        main.write_text(main.read_text().replace('puts("PASS");', DUMP))
        subprocess.run(f"gcc {main.name} model.c && ./a.out", shell=True, cwd=folder, check=True)
        dump = (Path(folder) / "dump").read_bytes()
    learned = ns.with_state(model, dump)
    return {
        "dump": dump.hex(),
        "words": list(ns.state_words(learned).items()),
        "weights": learned.network_.parts.units.weights.tolist(),
        "answers": learned.predict(X).tolist(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    FOLDER.mkdir(exist_ok=True)
    states = {name: write(name, *model) for name, model in MODELS.items()}
    (FOLDER / "states.json").write_text(json.dumps(states) + "\n")
