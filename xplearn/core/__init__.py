"""All other packages use these basics: errors, events, files, canonical JSON and the loading of users' code."""
