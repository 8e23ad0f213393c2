"""The serve package offers games to other programs over MCP, and games and runs to people in a web app."""
