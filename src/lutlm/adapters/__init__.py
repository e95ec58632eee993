"""lutlm's models inside other libraries. Each module imports its own library, and no other's."""
