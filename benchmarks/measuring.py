"""What the benchmarks share: timing a process or a call, and the real decisions' designs."""

import os
import subprocess
import sys
import time
from pathlib import Path

FEDSPEAK = str(Path(sys.executable).with_name("fedspeak"))
GIGABYTES_PER_UNIT = 2**-30 if sys.platform == "darwin" else 2**-20  # of ru_maxrss


def process(*command, **environment):
    """Wall seconds, and the peak memory in GB of its largest process."""
    start = time.perf_counter()
    child = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
    )
    errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{errors.decode()}")
    return time.perf_counter() - start, usage.ru_maxrss * GIGABYTES_PER_UNIT


def timed(function, *arguments, **options):
    """The result, and the processor seconds that it took."""
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start
