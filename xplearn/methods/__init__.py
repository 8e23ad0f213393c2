"""A method is a way of learning from experience."""
