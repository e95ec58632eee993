"""Algorithms on automata, one a file."""
