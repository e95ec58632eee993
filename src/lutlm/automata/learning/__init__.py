"""Learning an automaton from strings, or from another model."""
