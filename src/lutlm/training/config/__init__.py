"""Presets, keys, and the one rule that turns them into a recipe."""
