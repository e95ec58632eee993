"""The old place of `lutlm cost`."""

from lutlm.cli.commands.cost import cost as cost
