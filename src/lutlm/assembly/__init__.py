"""Finite-state assemblies as integer tables, and the two ways to run them."""
