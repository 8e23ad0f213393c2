"""The ways of learning from experience. They know environments only by their protocols."""
