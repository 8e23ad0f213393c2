"""A method is a way of learning from experience. It knows environments only by their protocols."""
