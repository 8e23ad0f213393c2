"""The book's in-context agent: a language model with a memory of its moves in its prompt."""
