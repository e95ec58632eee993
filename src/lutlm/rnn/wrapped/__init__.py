"""A user's own model as a `LanguageModel`: three functions, or a network from PyTorch."""
