"""One self-contained page that shows what a model does with a text, and what is inside it."""
