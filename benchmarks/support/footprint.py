"""Load time and resident memory, in a process of their own: `footprint LIBRARY MODEL TEXT`."""

from __future__ import annotations

import importlib
import json
import os
import sys
import time
from pathlib import Path


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def main(library_name: str, model_path: str, text_path: str) -> None:
    lines = Path(text_path).read_text(encoding="utf-8").split("\n")
    library = importlib.import_module(library_name)
    load = library.Model if library_name == "kenlm" else library.load
    if library_name == "lutlm":  # or the first load would be timed importing this
        importlib.import_module("lutlm.assembly.language_model")
    before, started = resident_bytes(), time.perf_counter()
    model = load(model_path)
    seconds = time.perf_counter() - started
    for line in lines:
        model.score(line)
    print(json.dumps({"seconds": seconds, "bytes": resident_bytes() - before}))


if __name__ == "__main__":
    main(*sys.argv[1:])
