"""A study as one self-contained HTML file."""

from __future__ import annotations

import base64
import io
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from numbers import Integral, Real
from textwrap import indent
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

import neurosim
from neurosim.files import REPORT, write_text
from neurosim.formats.vendors import VHDL_NOTE
from neurosim.reports.python_text import with_imports

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Advice:
    """One thing to do, what comes of it, and the command and the Python that do it."""

    headline: str
    text: str = ""
    command: str = ""
    python: str = ""

    @property
    def sentences(self) -> str:
        """The words alone."""
        return f"{self.headline} {self.text}".strip()

    def __str__(self) -> str:
        lines = [self.headline]
        if self.text:
            lines.append(indent(self.text, "  "))
        if self.command:
            lines += ["  On the command line:", indent(self.command, "    ")]
        if self.python:
            lines += ["  In a program:", indent(self.python, "    ")]
        return "\n".join(lines)


@dataclass(frozen=True)
class Section:
    """A part of a report: a heading, and then whichever of the other fields are given.

    Attributes
    ----------
    heading : str
    text : str
        Paragraphs, with empty lines between them.
    figure : matplotlib.figure.Figure
    table : DataFrame
        Shown without its index.
    advice : sequence of Advice
    listings : mapping of str to str
        Formats in the words of each tool, which the reader unfolds.
    """

    heading: str
    text: str = ""
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    advice: Sequence[Advice] = ()
    listings: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Origin:
    """What reproduces a study. The command line fills in what it knows of the files.

    Attributes
    ----------
    call : str
        The Python that runs the study.
    seeds : sequence of int
    method : str
        How models were judged.
    command : str
        The command that ran the study.
    data : str
        What was read, in words.
    arguments : dict of str to list of str
        How a command names the ``data``, any ``pretrain`` and ``test`` rows, and their ``reading``.
    loading : list of str
        The lines of Python that read the rows.
    """

    call: str
    seeds: Sequence[int]
    method: str = ""
    command: str = ""
    data: str = ""
    arguments: dict[str, list[str]] = field(default_factory=dict)
    loading: list[str] = field(default_factory=list)

    @property
    def spelled_seeds(self) -> str:
        """The seeds, as a range if they follow each other."""
        seeds = list(self.seeds)
        if len(seeds) > 2 and seeds == list(range(seeds[0], seeds[0] + len(seeds))):
            return f"{seeds[0]} to {seeds[-1]}"
        return ", ".join(map(str, seeds))

    def script(self, *lines: str) -> str:
        """Return lines of Python, after those that read the rows if these are known."""
        return "\n".join(with_imports(*self.loading, *lines) if self.loading else lines)


def write_report(
    path: str | os.PathLike,
    title: str,
    answers: Iterable[Advice],
    remarks: Iterable[str],
    sections: Iterable[Section],
    origin: Origin,
    force: bool = False,
) -> None:
    """Write the answers, the remarks, the sections and then the origin. All text is escaped."""
    versions = {"neurosim": neurosim.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("numba", "numpy", "scikit-learn")}
    contents = dict(answers=answers, remarks=remarks, sections=sections, origin=origin)
    page = render("report.html", title=title, vhdl=VHDL_NOTE, versions=versions, **contents)
    write_text(path, page, REPORT, force)


def in_notebook(
    answers: Iterable[Advice], remarks: Iterable[str], figure: Figure, table: pd.DataFrame
) -> str:
    """Return a study's answers, remarks, picture and table as a piece of HTML."""
    cells = table.astype(object).map(cell).to_html(index=False)
    return render("notebook.html", answers=answers, remarks=remarks, figure=figure, table=cells)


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
