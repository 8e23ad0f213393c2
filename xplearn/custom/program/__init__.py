"""The program arm runs any program, unchanged, behind a recording proxy. See `docs/recording.md`."""
