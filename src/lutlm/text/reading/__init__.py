"""From paths and bytes to lines and records."""
