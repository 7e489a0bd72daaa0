"""Pieces of English that messages, reports and pictures share."""

from collections.abc import Iterable


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun. Give `plural` if adding "s" or "es" does not make it.

    Examples
    --------
    >>> counted(1, "row"), counted(2, "class"), counted(1200, "category", "categories")
    ('1 row', '2 classes', '1,200 categories')
    """
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {plural or noun + ending}"


def listing(items: Iterable[str]) -> str:
    """Return words as a list in a sentence, such as "a, b and c"."""
    *others, last = list(items) or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last
