"""Speed targets, measured. `make bench` runs them; ARGS names the ones to run."""
