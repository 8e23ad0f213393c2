"""What happens in a run is recorded in its manifest, cassettes and journal. This package knows no experiment."""
