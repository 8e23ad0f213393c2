"""The book's Experiments 7-1 and 7-2 set Q-learning beside a language model, under one seed or many."""
