"""Number formats, and the arithmetic in which parts are written."""
