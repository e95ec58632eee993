"""The trainable layers, and how they round and prune."""
