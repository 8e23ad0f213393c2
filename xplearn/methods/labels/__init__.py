"""Where the answers are labels, a classifier learns from the right ones. It answers alone, or together with a model."""
