"""A study as one self-contained HTML file."""

from __future__ import annotations

import base64
import io
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

import neurosim
from neurosim.files import REPORT, write_text
from neurosim.formats.vendors import VHDL_NOTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """A part of a report: a heading, then whichever of the others are given, in this order.

    Attributes
    ----------
    heading : str
    text : str
        Paragraphs, with empty lines between them.
    figure : matplotlib.figure.Figure
    table : DataFrame
        Shown without its index.
    code : str
    """

    heading: str
    text: str = ""
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    code: str = ""


@dataclass
class Origin:
    """What reproduces a study. The command line fills in the `command` and the `data`.

    Attributes
    ----------
    call : str
        The Python.
    seeds : sequence of int
    method : str
        How models were judged.
    command : str
    data : str
        What was read.
    """

    call: str
    seeds: Sequence[int]
    method: str = ""
    command: str = ""
    data: str = ""


def write_report(
    path: str | os.PathLike,
    title: str,
    conclusion: Iterable[str],
    sections: Iterable[Section],
    origin: Origin,
    force: bool = False,
) -> None:
    """Write the conclusion, the sections and then the origin. All text is escaped."""
    versions = {"neurosim": neurosim.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("numba", "numpy", "scikit-learn")}
    contents = dict(conclusion=conclusion, sections=sections, origin=origin, versions=versions)
    write_text(path, render("report.html", title=title, vhdl=VHDL_NOTE, **contents), REPORT, force)


def in_notebook(conclusion: Iterable[str], figure: Figure, table: pd.DataFrame) -> str:
    """Return a study's conclusion, picture and table as a piece of HTML."""
    cells = table.astype(object).map(cell).to_html(index=False)
    return render("notebook.html", conclusion=conclusion, figure=figure, table=cells)


def render(template: str, **contents: Any) -> str:
    """Fill one of the pages that lie beside this file."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("neurosim.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"cell": cell, "image": image}
    pages.tests["numeric"] = pd.api.types.is_numeric_dtype
    return pages.get_template(template).render(**contents)


def cell(value: Any) -> str:
    """Return a table's cell as people read it.

    Examples
    --------
    >>> [cell(value) for value in (12345, 0.94567, 2.5e-6, float("nan"), "s8/6")]
    ['12,345', '0.946', '2.5e-06', '-', 's8/6']
    """
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "-"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral):
        return f"{value:,}"
    return f"{value:.3f}" if not value or 0.001 <= abs(float(value)) < 1e4 else f"{value:.3g}"


def text_table(table: pd.DataFrame) -> str:
    """Return a table for the terminal, with its cells as in a report."""
    return table.astype(object).map(cell).to_string(index=False)


def image(figure: Figure, kind: str = "svg") -> str:
    """Return a figure as the ``src`` of an image."""
    import matplotlib

    drawing = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "neurosim"}):  # The same study, the same bytes.
        figure.savefig(drawing, format=kind, metadata={"Date": None})
    media = "svg+xml" if kind == "svg" else kind
    return f"data:image/{media};base64,{base64.b64encode(drawing.getvalue()).decode()}"
