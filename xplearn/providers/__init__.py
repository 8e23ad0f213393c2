"""This package talks to model providers, and handles their hosts, quirks, keys, retries, prices and budgets."""
