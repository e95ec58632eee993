"""The `lutlm` command: arguments in, text out."""
