"""A campaign defines an experiment. The runner in this package executes it and builds its evidence."""
