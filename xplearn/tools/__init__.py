"""The solver's tools run only in a live run. A replay reads their recorded results."""
