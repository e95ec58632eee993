"""The text of a run: its ids on disk, what is held out, and the order of each epoch."""
