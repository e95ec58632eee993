"""The default model: its contexts, its tree, and compiling it. None of this needs PyTorch."""
