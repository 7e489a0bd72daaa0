"""Data sets: the user's files, and synthetic streams.

A file is read in three steps, which `tables` puts together:

1. `file_types` picks a reader, which turns the file into a `CellGrid`. For text and for workbooks,
   `layout` finds the separator, the header and the rows, and `body` parses them.
2. A `Selection` gives each `Column` of the grid its role: feature, label, group or none. For a
   second file, `matching` takes the roles from the training file instead.
3. The selection checks the cells, and hands over the arrays of a `Table`.

The reader never guesses silently. What it decides goes into the table's notes, and what is in doubt
is refused with a message that names the option to give.
"""
