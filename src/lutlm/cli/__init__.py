"""The `lutlm` command. `commands/` has the commands, and the files beside it what they share."""
