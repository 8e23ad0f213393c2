"""What every other package uses: errors, events, files, canonical JSON, and the loading of users' code."""
