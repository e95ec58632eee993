"""OpenFst's text form, and the dialects of the programs that write it."""
