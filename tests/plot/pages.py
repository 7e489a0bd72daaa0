"""Writing a small page to explore, and reading what it holds."""

import tempfile
from pathlib import Path
from unittest.mock import patch

from support import runs_in

import neurosim as ns
from neurosim.plot import explorer


def write_page(path, model, X, y=None, frames=6, **options):
    with patch.object(explorer, "MOST_FRAMES", frames):
        ns.plot.explore(model, X, y, path, **options)
    return path


def explored(model, X, y=None, frames=6, **options):
    """Return the data of a page's only run."""
    with tempfile.TemporaryDirectory() as folder:
        return runs_in(write_page(Path(folder, "page.html"), model, X, y, frames, **options))[""]


def numbers(cells):
    return [float(cell["value"]) for cell in cells]


def signal_row(side, signal, learning=False):
    [row] = [r for r in side["signals"] if (r["signal"], r["learning"]) == (signal, learning)]
    return row
