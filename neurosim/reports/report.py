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
from typing import TYPE_CHECKING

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
    """One answer of a study, with the ways to act on it.

    Attributes
    ----------
    headline : str
        The answer in one sentence.
    text : str
        The evidence for it, and what comes of following it.
    command, python : str
        A command line and a program that follow the advice, if there are any.
    """

    headline: str
    text: str = ""
    command: str = ""
    python: str = ""

    @property
    def sentences(self) -> str:
        """The headline and the text, without any code."""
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
        The title of the section.
    text : str
        Paragraphs, with empty lines between them.
    figure : matplotlib.figure.Figure
        A chart.
    table : DataFrame
        A table, which is shown without its index.
    advice : sequence of Advice
        Further answers, which are shown after the text.
    listings : mapping of str to str
        For each design tool, the formats as that tool spells them. The reader unfolds a listing.
    """

    heading: str
    text: str = ""
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    advice: Sequence[Advice] = ()
    listings: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Origin:
    """How to repeat a study. The command line adds what it knows of the data's files.

    Attributes
    ----------
    call : str
        The Python that runs the study.
    seeds : sequence of int
        The seeds of the runs.
    method : str
        The sentences that tell how the models were judged.
    command : str
        The command that ran the study.
    data : str
        A description of the data that were read.
    arguments : dict of str to list of str
        The words of a command line that name the files (under ``data``, ``pretrain`` and
        ``test``), and the options for reading them (under ``reading``).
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
        """Return a program of some lines. It first reads the rows, if it is known how to."""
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
    """Write a report with its answers, remarks, sections and origin, in that order."""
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


def render(template: str, **contents: object) -> str:
    """Fill one of the HTML templates in this package. All text in the `contents` is escaped."""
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


def cell(value: object) -> str:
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
    suits_three_decimals = value == 0 or 0.001 <= abs(float(value)) < 10_000
    return f"{value:.3f}" if suits_three_decimals else f"{value:.3g}"


def text_table(table: pd.DataFrame) -> str:
    """Return a table for the terminal, with its cells as in a report."""
    return table.astype(object).map(cell).to_string(index=False)


def image(figure: Figure) -> str:
    """Return a figure as the ``src`` of an HTML image."""
    import matplotlib

    drawing = io.BytesIO()
    # A fixed salt and no date give the same study the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "neurosim"}):
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
