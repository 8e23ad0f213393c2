"""An audit replays a program on altered replies, to see whether its results come from its calls."""
