"""The novelty detector at 8 bits, through its exported C, beside an isolation forest.

Give it a folder with shuttle.csv.gz, watch.csv.gz and letter-recognition.data.
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import neurosim as ns

SEEDS = range(5)
MAIN = """
#include <stdio.h>
#include "model.h"
int main(void)
{
    static const double scales[] = MODEL_READING_SCALES;
    static model_state model;
    int32_t readings[MODEL_FEATURES];
    model_input_t sample[MODEL_FEATURES];
    double value;
    model_reset(&model);
    for (int learns; scanf("%d", &learns) == 1;) {
        for (int k = 0; k < MODEL_FEATURES && scanf("%lf", &value) == 1; k++)
            readings[k] = MODEL_READING(value, scales[k]);
        model_encode(readings, sample);
        const int novel = learns ? model_learn(&model, sample) : model_predict(&model, sample);
        if (!learns) printf("%d %ld %zu\\n", novel, (long)model_confidence(&model), sizeof model);
    }
}
"""


def tasks(folder):
    """Yield each task's name and rows, and which of those are normal."""
    X, y = ns.read_table(folder / "shuttle.csv.gz")
    yield "shuttle", np.asarray(X), np.asarray(y) == 0
    log = pd.read_csv(folder / "watch.csv.gz")
    readings = log.drop(columns=["subject", "exercise"]).to_numpy()
    cut = ns.Window(100).fit(readings).cut(readings, log["exercise"], log["subject"])
    for exercises in np.split(np.unique(cut.y), [3]):
        yield f"watch, {' '.join(exercises)}", cut.X, np.isin(cut.y, exercises)
    X, y = ns.read_table(folder / "letter-recognition.data")
    for letters in "ABC", "EMS":
        yield f"letters {letters}", np.asarray(X), np.isin(y, list(letters))


def in_c(model, learned, asked):
    """Return the alarms, the confidences and the bytes of RAM, after learning some rows."""
    rows = np.vstack([np.insert(learned, 0, 1, axis=1), np.insert(asked, 0, 0, axis=1)])
    with TemporaryDirectory() as folder:
        ns.export_c(model, folder)
        Path(folder, "main.c").write_text(MAIN)
        subprocess.run(["gcc", "-O1", "model.c", "main.c"], cwd=folder, check=True)
        text = "\n".join(" ".join(f"{value:.17g}" for value in row) for row in rows)
        printed = subprocess.check_output(["./a.out"], cwd=folder, input=text, text=True)
    return np.loadtxt(printed.splitlines()).T


def trial(X, is_normal, seed):
    train, test, seen, truth = train_test_split(X, is_normal, test_size=0.4, random_state=seed)
    normal = train[seen]
    forest = IsolationForest(random_state=seed).fit(normal)
    figures = {("forest", "AUC"): roc_auc_score(truth, forest.score_samples(test))}
    for name, epochs, on_site in ("trained", 2, normal[:0]), ("on site", 0, normal):
        model = ns.Novelty(epochs=epochs, precision=8, random_state=seed).fit(normal)
        alarms, confidences, sizes = in_c(model, on_site, test)
        figures[name, "AUC"] = roc_auc_score(truth, confidences)
        figures[name, "caught"] = alarms[~truth].mean()
        figures[name, "false"] = alarms[truth].mean()
    return pd.Series(figures | {("RAM", "bytes"): sizes[0]})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    means = {
        name: sum(trial(X, is_normal, seed) for seed in SEEDS) / len(SEEDS)
        for name, X, is_normal in tasks(parser.parse_args().folder)
    }
    print(pd.DataFrame(means).T.round(4).to_string())
