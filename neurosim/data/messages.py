"""The pieces from which the reader's notes and errors are made. Each message stays on one line."""

import shlex

HEADER_FIX = "give --header (header=True) or --no-header (header=False)"
UNSAVED_FIX = "open the workbook in Excel or LibreOffice, recalculate it and save it"

_LONGEST_QUOTE = 40
_LONGEST_ITEM = 60


def quote(text: str) -> str:
    """Put text in quotes, and cut it short if it is long."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "...")


def option(name: str, value: str | int | list[str | int]) -> str:
    """Write an option both as the command line and as Python take it.

    Examples
    --------
    >>> option("drop", [0, "lot number"])
    "--drop 0 --drop 'lot number' (drop=[0, 'lot number'])"
    """
    values = value if isinstance(value, list) else [value]
    flags = " ".join(f"--{name} {shlex.quote(str(each))}" for each in values)
    return f"{flags} ({name}={value!r})"


def first_few(items: list, limit: int = 6) -> str:
    """Join up to `limit` items with commas, and end in dots if there are more."""
    texts = [str(item) for item in items[:limit]]
    shown = [
        text if text.isprintable() and len(text) <= _LONGEST_ITEM else quote(text) for text in texts
    ]
    if len(items) > limit:
        shown.append("...")
    return ", ".join(shown)
