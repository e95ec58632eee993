"""From a trained network to integer stages, and back."""
