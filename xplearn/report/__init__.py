"""This package presents evidence as text, tables, plots and an HTML report."""
