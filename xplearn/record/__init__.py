"""This package records what happens in a run: its manifest, cassettes and journal. It knows no experiment."""
