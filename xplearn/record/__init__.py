"""What happened in a run: its manifest, cassettes and journal. Knows no experiment."""
