"""The presets' names. Each PyTorch preset is a file here; `tree_recipe.py` has the other two."""

PRESETS = ("fast", "default", "best", "feedback-128", "feedback-256", "slides-4", "slides-10")
# The two that need no PyTorch, and what each means for a request that does.
FEEDBACK_PRESETS = {"fast": "feedback-128", "default": "feedback-256"}
