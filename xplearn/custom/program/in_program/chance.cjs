// A recorded Node program runs this as it starts.
