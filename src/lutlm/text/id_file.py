"""Empty. `IdFile` is in `id_arrays`."""
