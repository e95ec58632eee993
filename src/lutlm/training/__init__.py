"""`train` and `plan`, and what the native and PyTorch trainers share."""
