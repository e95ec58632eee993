"""`LanguageModel`, what follows from its hooks, and the `.lutlm` container."""
