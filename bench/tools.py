"""Windows, the detector, the reader, the exports and `design`, at a usual size and ten times it."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from sklearn.ensemble import IsolationForest
from start_up import seconds_of
from timing import Check, Row, Timed, race, same

import neurosim as ns

READINGS, LENGTH = 100_000, 128


def sensor_log(rows):
    """Return six channels of eight people, who each swing in five ways."""
    random, place = np.random.default_rng(6), np.arange(rows)
    person, activity = divmod(place * 40 // rows, 5)
    swings = random.uniform(0.2, 2, (5, 6))[activity] * random.uniform(0.6, 1.4, (8, 6))[person]
    readings = swings * np.sin(place[:, None] / 5 + np.arange(6)) + random.normal(0, 1, (rows, 6))
    table = pd.DataFrame(readings.round(3), columns=[f"axis{k}" for k in range(6)])
    return table.assign(person=person, activity=np.array(list("abcde"))[activity])


def windows():
    for rows in READINGS, 10 * READINGS:
        readings = sensor_log(rows).iloc[:, :6]

        def by_pandas(readings=readings):
            rolling = readings.rolling(LENGTH, step=LENGTH // 2)
            changes = readings.diff().abs().rolling(LENGTH - 1, step=LENGTH // 2).mean()
            return rolling.mean(), rolling.std(ddof=0), rolling.min(), rolling.max(), changes

        calls = {"Window.cut": partial(ns.Window(LENGTH).fit(readings).cut, readings)}
        ours, peer = race(calls | {"pandas, rolling": by_pandas}).values()
        yield Row(ours, peer, Check(True, f"({rows:,} readings)"), faster=1)


def novelty():
    for rows in 5_000, 50_000:
        X, _ = tables.made(rows, 9, 3)
        models = {"precision=8": ns.Novelty(precision=8), "IsolationForest": IsolationForest()}
        for method in "fit", "predict":
            times = race({name: partial(getattr(m, method), X) for name, m in models.items()})
            yield Row(*times.values(), Check(True, f"({method} of {rows:,} rows)"), faster=1)


def reader():
    with tempfile.TemporaryDirectory() as folder:
        for rows in READINGS, 10 * READINGS:
            sensor_log(rows).to_csv(path := Path(folder, "log.csv"), index=False)
            calls = {"read_table": partial(ns.read_table, path, group="person")}
            ours, peer = race(calls | {"pandas.read_csv": partial(pd.read_csv, path)}).values()
            yield Row(ours, peer, same(ours.result[0], peer.result.iloc[:, :6], "readings"))


def exports():
    X, y = tables.made(2000, 16, 10)
    with tempfile.TemporaryDirectory() as folder:
        for hidden in 32, 320:
            model = ns.MLP(hidden=hidden, epochs=1, precision=8, random_state=0).fit(X, y)
            for export in ns.export_c, ns.export_verilog:
                call = partial(export, model, folder, test=(X[:200], y[:200]))
                [best] = race({"export": call}).values()
                yield Timed(f"{export.__name__}, {hidden} units", best.cost)


def designs():
    for rows in READINGS, READINGS, 10 * READINGS:  # The first round compiles.
        log, start = sensor_log(rows), time.perf_counter()
        options = dict(groups=log["person"], window=LENGTH, target="cortex-m0", ram=4096)
        ns.design(log.iloc[:, :6], log["activity"], **options)
        yield Timed(f"{rows:,} readings", time.perf_counter() - start)


def log_commands():
    train = "train log.csv --group person --window 128 --model mlp --precision 8 --out model.npz"
    with tempfile.TemporaryDirectory() as folder:
        for rows in READINGS, 10 * READINGS:
            sensor_log(rows).to_csv(Path(folder, "log.csv"), index=False)
            for command in train, "predict model.npz log.csv --out answers.csv":
                seconds = min(seconds_of(folder, command) for _ in range(2))  # The first compiles.
                yield Timed(f"{command.split()[0]}, {rows:,} rows", seconds)


CONTESTS = {
    "windows": windows,
    "novelty": novelty,
    "reader": reader,
    "exports": exports,
    "designs": designs,
    "log-commands": log_commands,
}
