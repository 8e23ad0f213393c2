"""The arm behind `xplearn study` compares methods on one environment."""
