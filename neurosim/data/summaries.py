"""Finding the rows that sum up other rows, such as the totals below a spreadsheet's table."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from neurosim.data.cells import listing
from neurosim.data.columns import Column

_TOTAL = r"(sub-?)?totals?|sums?"
_SUMMARY = re.compile(
    rf"(?i)\b({_TOTAL}|summe|gesamt|mean|average|avg|mittelwert|median|count|min(imum)?|max(imum)?"
    r"|std?\.? ?dev\w*|std|sd|standard deviation)\b"
)
_STATISTICS = np.sum, np.mean, np.median, np.min, np.max, np.std, lambda v: np.std(v, ddof=1), len
_FEWEST_ROWS = 2


def summary_rows(columns: list[Column]) -> np.ndarray:
    """Tell which rows are summaries. A name such as ``Total`` suggests one, and arithmetic decides.

    A class may be called ``average``, so all the rows of one name must agree with the others.
    """
    named: dict[tuple[int, str], list[int]] = {}
    for column in columns:
        rows = np.flatnonzero(column.words).tolist()
        words = column.cells[rows].tolist()
        matches = {word: _SUMMARY.search(word) for word in set(words)}
        for row, word in zip(rows, words, strict=True):
            if match := matches[word]:
                named.setdefault((column.index, match[0].lower()), []).append(row)
    size = len(columns[0].cells)
    # Rows of a class run on from one to the next, as summaries of one kind seldom do.
    named = {key: rows for key, rows in named.items() if (np.diff(rows) == 1).sum() < 2}
    is_plain = np.ones(size, bool)
    is_plain[[row for rows in named.values() for row in rows]] = False
    plain = np.flatnonzero(is_plain)
    group = np.cumsum(~is_plain)[plain]

    def sums_up(row: int) -> bool:
        above = plain[group == group[plain < row].max(initial=-1)]
        return any(_agrees(columns, row, rows, _STATISTICS) for rows in (above, plain))

    found = np.zeros(size, bool)
    for (_, name), rows in named.items():
        if all(map(sums_up, rows)):
            found[rows] = True
        elif rows == [size - 1] and size > 5 and re.fullmatch(_TOTAL, name):
            raise ValueError(
                f"line {columns[0].grid.lines[-1]} ({listing([c.cells[-1] for c in columns])}) "
                "looks like totals, but not of the rows above: delete it, or rename its class"
            )
    if is_plain[-1] and _ends_in_sums(columns, plain[:-1]):
        found[-1] = True
    return found


def _ends_in_sums(columns: list[Column], above: np.ndarray) -> bool:
    """Tell totals under any name, or none. Chance could give one sum, so it takes a second sign."""
    if len(above) < 4:
        return False
    beyond = [c for c in columns if abs(c.numbers[-1]) > 1.5 * np.fmax.reduce(abs(c.numbers[:-1]))]
    stands_apart = any(np.isnan(c.numbers[-1]) and c.cells[-1] not in c.cells[:-1] for c in columns)
    return len(beyond) + stands_apart > 1 and _agrees(beyond or columns, -1, above, [np.sum])


def _agrees(
    columns: list[Column], row: int, others: np.ndarray, statistics: Sequence[Callable]
) -> bool:
    """Tell whether most numbers of a row are statistics of the `others`, as far as printed."""
    if len(others) < _FEWEST_ROWS:
        return False
    hits = []
    for column in columns:
        value, values = column.numbers[row], column.numbers[others]
        values = values[np.isfinite(values)]
        if np.isfinite(value) and len(values) >= _FEWEST_ROWS and (values != value).any():
            places = len(column.cells[row].partition(column.grid.decimal)[2])
            results = [statistic(values) for statistic in statistics]
            hits.append(np.isclose(results, value, rtol=2e-3, atol=0.5 * 10.0**-places))
    if not hits:
        return not any(np.isfinite(column.numbers[row]) for column in columns)
    return bool(np.mean(hits, axis=0).max() > 0.5)
