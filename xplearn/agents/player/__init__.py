"""The book's in-context agent is a language model whose weights never change, only the memory in its prompt."""
