"""The sweep arm runs another arm under each of many seeds."""
