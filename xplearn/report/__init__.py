"""The report package turns evidence into sentences, tables, plots and an HTML page."""
