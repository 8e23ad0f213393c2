"""Every call to a model goes through this package, which handles hosts, keys, retries, prices and budgets."""
