"""The benchmarks. `docs/benchmarks.md` has their results, and the `make` target of each.

Each script's docstring gives its method, and `python -m benchmarks.NAME --help` shows it. They need
Linux and a quiet machine. `common.py` and `support/` hold what they share, and `native/` the
programs that `embedding.py` times.
"""
