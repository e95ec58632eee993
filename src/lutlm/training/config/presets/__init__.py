"""The presets' names. Each PyTorch preset is a file here; `tree_recipe.py` has the other two.

A file's keys suit about a million tokens and a vocabulary of 10,000, and `fitting.py` scales them
to any other corpus. Its section `[large]` applies from 4 million tokens, and `[taught]` with a
teacher.
"""

PRESETS = ("fast", "default", "best", "feedback-128", "feedback-256", "slides-4", "slides-10")
# The two that need no PyTorch, and what each means for a request that does.
FEEDBACK_PRESET_FOR = {"fast": "feedback-128", "default": "feedback-256"}
