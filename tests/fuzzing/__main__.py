"""A long run, for `make fuzz`. A seed repeats its trial, and a crash leaves its input behind."""

import argparse
import faulthandler
import itertools
import signal
import sys
import time
import traceback
from pathlib import Path

from tests.fuzzing.targets import TARGETS, is_accepted

HANG_SECONDS = 20  # of CPU time

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
parser.add_argument("--minutes", type=float, default=10, help="of CPU time, for each target")
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--work", type=Path, default=Path("build/fuzz"))
arguments, faults = parser.parse_args(), set()
arguments.work.mkdir(parents=True, exist_ok=True)
faulthandler.register(signal.SIGPROF, chain=True)  # which then ends the process

for target in arguments.targets:
    deadline, trials, accepted = time.process_time() + 60 * arguments.minutes, 0, 0
    for seed in itertools.takewhile(
        lambda _, deadline=deadline: time.process_time() < deadline,
        itertools.count(arguments.first_seed),
    ):
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        trials += 1
        try:
            accepted += is_accepted(target, seed, arguments.work)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (place.filename, place.lineno) not in faults:
                faults.add((place.filename, place.lineno))
                print(f"{target}, seed {seed}: {traceback.format_exc(-3)[-900:]}", flush=True)
    print(f"{target}: {trials:,} trials, of which {accepted:,} were accepted", flush=True)
sys.exit(bool(faults))
