"""Standard vcrpy cassettes: anyone's read and judged, and ours written."""
