"""From a line to tokens and back: folding, and a tokenizer for each unit."""
