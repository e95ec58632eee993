"""All that needs PyTorch: the feedback models and the slides' families."""
