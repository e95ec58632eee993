"""Counting n-grams, in memory or on disk, and smoothing the counts."""
