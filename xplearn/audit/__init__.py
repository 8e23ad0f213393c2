"""This package audits our runs and other programs' records, and packs runs into bundles for sharing."""
