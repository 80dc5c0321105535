"""Guess what a disguised text says, from a language model and the ways in which characters are hidden."""
