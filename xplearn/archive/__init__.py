"""A run of an earlier release is opened here as plain data, if this release can no longer execute it."""
