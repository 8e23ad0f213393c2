"""A recorded Python program runs this as it starts."""
