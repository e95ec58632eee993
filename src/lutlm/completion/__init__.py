"""Suggesting whole words for a text that is being typed, with a model of any kind."""
