"""A gate says whether a run followed its protocol. A claim states an outcome that its author expects."""
