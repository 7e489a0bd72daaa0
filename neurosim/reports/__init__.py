"""The HTML pages, and the figures, tables and text that reports and pictures share."""
