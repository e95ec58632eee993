"""The ways to turn an automaton into a network. Each counts its units before it builds any."""
