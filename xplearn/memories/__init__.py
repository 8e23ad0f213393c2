"""What a method has learned leaves its run as a file, which a person can read and a program can use."""
