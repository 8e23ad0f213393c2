"""The solver's tools. They run only in a live run; a replay reads their recorded results."""
