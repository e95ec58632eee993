"""Models that come from outside lutlm: three functions, or a recurrent network from PyTorch."""
