"""From files and lines to token ids."""
