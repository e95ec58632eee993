"""A request goes in, and a recipe comes out. Start at `resolve.py`, which calls the rest.

`settings.py` reads the user's keys and checks each alone, and `consistency.py` checks them
together. `tree_recipe.py` and `sizing.py` fit the default model's recipe to a corpus. `fitting.py`
fits the `presets/` of the PyTorch models, whose keys `recipe.py` declares.
"""
