"""Model providers: their hosts and quirks, keys, retries, prices and budgets."""
