"""Fuzzes `lutlm_open_memory` under sanitizers:   python -m tests.native.fuzzing MINUTES [kenlm]"""

import re
import shutil
import subprocess
import sys

from tests.builders.assemblies import random_model
from tests.formats.kenlm.making import FILES
from tests.native.building import build
from tests.native.probing import FIXTURES, models

SANITIZERS = (
    "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -O1 -gline-tables-only"
)
LARGEST_SEED = 150_000  # bytes; larger ones slow it down, and reach nothing more


def fuzz(*options, only_kenlm=False):
    """Gives libFuzzer's counts. An input that fails is left in `build/tests/fuzz`."""
    compilers = "-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++"
    folder = build(
        "fuzz", ["fuzz"], *compilers, "-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_CXX_FLAGS={SANITIZERS}"
    )
    seeds = folder / "seeds"
    shutil.rmtree(seeds, ignore_errors=True)
    shutil.copytree(FIXTURES, seeds, ignore=shutil.ignore_patterns("*.checkpoint", "*.txt"))
    small = (random_model(seed, 5, layers=1) for seed in range(12))
    for number, model in enumerate([*models(), *small]):
        if model.info()["bytes"] < LARGEST_SEED:
            model.save(seeds / f"{number}.lutlm")
    if only_kenlm:
        shutil.rmtree(seeds)
    text = shutil.ignore_patterns("*.arpa", "*.model")
    shutil.copytree(FILES, seeds, ignore=text, dirs_exist_ok=True)
    limits = f"-max_len={LARGEST_SEED}", "-mutate_depth=2", "-timeout=20", "-print_final_stats=1"
    result = subprocess.run(["./fuzz", *limits, *options, "seeds"], cwd=folder, capture_output=True)
    report = result.stderr.decode(errors="replace")
    assert result.returncode == 0, report[-6000:]
    return {name: int(count) for name, count in re.findall(r"stat::(\w+): +(\d+)", report)}


if __name__ == "__main__":
    print(fuzz(f"-max_total_time={60 * float(sys.argv[1]):.0f}", only_kenlm="kenlm" in sys.argv))
