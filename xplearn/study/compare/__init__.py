"""The arm behind `xplearn study`, which compares methods on one environment."""
