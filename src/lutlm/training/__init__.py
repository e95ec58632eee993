"""Training and compiling: the only code that uses PyTorch. `api` loads it when it is needed."""
