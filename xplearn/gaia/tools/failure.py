class ToolError(Exception):
    """A tool could not do what it was asked. The model reads the message, so it names no path of this machine."""
