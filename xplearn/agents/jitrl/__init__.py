"""JitRL (arXiv 2601.18510) improves between episodes through a memory of returns, with no gradient."""
