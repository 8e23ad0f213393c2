"""GAIA is a benchmark of questions. This package has its tasks, its scorer, and the tools that an agent may use."""
