"""An assembly as it is stored and run: integer stages, and their NumPy steppers."""
