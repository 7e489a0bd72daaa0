"""A sweep's runs as data frames."""

from __future__ import annotations

import math

import pandas as pd

from neurosim.study.candidates import Candidate, mean
from neurosim.study.curves import label
from neurosim.study.runs import INFERENCE, LEARNING, Figures, Run
from neurosim.study.sweep.findings import Findings
from neurosim.study.sweep.grid import SweepGrid

FIGURES = "untrained_score", "before_score", "forgotten", "agreement"
"""The columns that a sweep's table has only if they were measured."""


def names(grid: SweepGrid) -> list[dict[str, str]]:
    """Return, for each point, the cells that name it: its precision and its varied values."""
    return [
        {"precision": label(point.precision)} | {n: str(v) for n, v in point.values.items()}
        for point in grid.points
    ]


def of_runs(found: Findings) -> pd.DataFrame:
    """Return ``Sweep.table``, which has a row for each point and seed."""
    rows, precisions = [], []
    for point, trained, rounded in zip(found.grid.points, *found.points.values(), strict=True):
        formats = {"formats": trained.setup.precision, "rounded_formats": rounded.setup.precision}
        for run, twin, rounded_run in zip(trained.runs, trained.twins, rounded.runs, strict=False):
            rows.append(point.values | _row(run, twin, rounded_run) | formats)
            precisions.append(point.precision)
    table = pd.DataFrame(rows)
    table.insert(0, "precision", pd.Series(precisions, dtype=object))
    return table


def of_points(found: Findings) -> pd.DataFrame:
    """Return ``Sweep.summary``, which has a row of means for each point."""
    candidates = zip(found.points[LEARNING], found.points[INFERENCE], strict=True)
    table = pd.DataFrame(
        columns | _means(*pair) for columns, pair in zip(names(found.grid), candidates, strict=True)
    )
    table = table.astype({"units": "Int64", "memory bits": "Int64"})
    return table if table["failed runs"].any() else table.drop(columns="failed runs")


def _row(run: Run, twin: Run, rounded: Run) -> Figures:
    """Return the cells for one seed, from its runs at the precision, in float64 and rounded."""
    return {
        "seed": run.seed,
        "score": run.score,
        "float_score": twin.score,
        "rounded_score": rounded.score,
        **{name: run.figures[name] for name in FIGURES if name in run.figures},
        **{name: sum(run.counts.get(name, {}).values()) for name in ("overflows", "underflows")},
        **{name: run.figures.get(name, math.nan) for name in ("units", "memory_bits")},
        "error": run.error or (rounded.error and f"after rounding, {rounded.error}"),
        "warning": run.warning,
    }


def _means(trained: Candidate, rounded: Candidate) -> Figures:
    """Return the cells of one point's row in the summary."""
    loss, seeds = trained.loss, len(trained.runs)
    row: Figures = {"seeds": seeds, "score": trained.score, "float64": trained.float_score}
    for name, end in ("loss from", loss.low), ("to", loss.high):
        row[name] = round(end, 3) if math.isfinite(end) else math.nan
    row["rounded"] = mean(run.score for run in rounded.runs[:seeds])
    if "forgotten" in trained.runs[0].figures:
        row |= {"before": trained.figure("before_score"), "forgotten": trained.figure("forgotten")}
    else:
        row["untrained"] = trained.figure("untrained_score")
    return row | {
        "agreement": trained.figure("agreement"),
        "overflows": trained.counts("overflows").total(),
        "units": round(trained.figure("units"), 0),
        "memory bits": round(trained.figure("memory_bits"), 0),
        "failed runs": sum(bool(run.error) for run in trained.runs),
    }
