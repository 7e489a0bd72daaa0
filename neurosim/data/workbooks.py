"""Reading Excel workbooks, with their formulas and their merged and hidden cells."""

import unicodedata
import zipfile
from contextlib import closing
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np

from neurosim.data.cell_grid import CellGrid
from neurosim.data.cells import UNSAVED, is_number
from neurosim.data.contents import check_shape, check_zip
from neurosim.data.layout import sheet_grid
from neurosim.data.messages import UNSAVED_FIX, first_few
from neurosim.data.options import ReadOptions


class Sheet(NamedTuple):
    """The saved values of a sheet's `rows`, and openpyxl's worksheet as its `layout`."""

    rows: list[list[object]]
    layout: Any


def read_sheet(file: IO[bytes]) -> Sheet:
    """Return the one visible sheet that has numbers."""
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    check_zip(file)
    # openpyxl gives saved values or formulas, and merged or hidden cells only in a full reading.
    with closing(load_workbook(file, read_only=True, data_only=True)) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {sheet.title: _saved_values(sheet) for sheet in visible}
    titles = [
        title
        for title, rows in sheets.items()
        if any(is_number(_text(value)) for row in rows for value in row)
    ]
    if not titles:
        raise ValueError(f"no sheet has numbers. If it has formulas, {UNSAVED_FIX}")
    if len(titles) > 1:
        raise ValueError(
            f"several sheets have numbers ({first_few(titles)}): "
            "hide all but one, or save it as CSV"
        )
    sheet = Sheet(sheets[titles[0]], load_workbook(file, keep_links=False)[titles[0]])
    with zipfile.ZipFile(file) as archive:
        parts = [archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml")]
    _mark_unsaved(sheet, awaits_calculation=b'fullCalcOnLoad="1"' in b"".join(parts))
    return sheet


def workbook_grid(sheet: Sheet, options: ReadOptions) -> CellGrid:
    """Find the table in a sheet. A cell that is merged over rows of data counts for each."""
    numbers = [
        [cell if type(cell) in (int, float) else np.nan for cell in row] for row in sheet.rows
    ]
    texts = [list(map(_text, row)) for row in sheet.rows]
    grid = sheet_grid(texts, np.array(numbers, np.float64), options)
    notes, merged = list(grid.notes), []
    for area in sorted(sheet.layout.merged_cells.ranges, key=lambda area: area.bounds):
        top, end = np.searchsorted(grid.lines, [area.min_row, area.max_row + 1])
        index = area.min_col - 1
        if end > top + 1 and grid.lines[top] == area.min_row and index < len(grid.columns):
            grid.columns[index] = np.require(grid.columns[index], requirements="W")
            grid.columns[index][top:end] = grid.columns[index][top]
            if grid.sheet_numbers is not None:
                grid.sheet_numbers[top:end, index] = grid.sheet_numbers[top, index]
            merged.append(area.coord)
    if merged:
        notes.append(f"gave each row the value of its merged cell ({first_few(merged)})")
    hidden = [row for row, shown in sheet.layout.row_dimensions.items() if shown.hidden]
    if rows := np.intersect1d(hidden, grid.lines).astype(int).tolist():
        notes.append(f"read the hidden rows too, {len(rows):,} in all ({first_few(rows)})")
    if columns := [name for name, shown in sheet.layout.column_dimensions.items() if shown.hidden]:
        notes.append(f"read the hidden columns too, from {first_few(columns)}")
    return replace(grid, notes=notes)


def _saved_values(sheet: Any) -> list[list[object]]:
    """Return a rectangle of values, without the cells around it that only have a format."""
    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the table.
    rows: list[list[object]] = []
    height = width = 0
    for cells in sheet.rows:
        # The type "str" marks a formula whose saved value is text, even if that is empty.
        row = [(cell.value or "") if cell.data_type == "str" else cell.value for cell in cells]
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
        if row:
            height, width = len(rows), max(width, len(row))
            check_shape(height, width)
    # One more column shows whether formulas without values stand beside the rest.
    return [row + [None] * (width + 1 - len(row)) for row in rows[:height]]


def _mark_unsaved(sheet: Sheet, awaits_calculation: bool) -> None:
    """Put `UNSAVED` in place of each formula that no spreadsheet program has worked out."""
    cells = sheet.layout.iter_rows(max_row=len(sheet.rows), max_col=len(sheet.rows[0]))
    formulas = [
        (values, cell.column - 1)
        for values, row in zip(sheet.rows, cells, strict=True)
        for cell in row
        if cell.data_type == "f"
    ]
    # Some libraries save 0 for every formula, and ask Excel to calculate on opening.
    are_stand_ins = awaits_calculation and not any(values[index] for values, index in formulas)
    for values, index in formulas:
        if values[index] is None or (are_stand_ins and values[index] == 0):
            values[index] = UNSAVED


def _text(value: object) -> str:
    """Return the text of a cell, as a CSV file would have it."""
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())
