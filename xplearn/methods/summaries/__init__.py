"""The book's method for GAIA summarises each success, and gives the summaries of similar tasks as advice."""
