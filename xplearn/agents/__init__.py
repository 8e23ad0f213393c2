"""An agent makes one attempt at a task, or plays one episode of a game."""
