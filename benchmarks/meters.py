"""Time and memory of this process and its descendants. Needs Linux."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

SAMPLE_SECONDS = 0.5


def resident(pid):
    """The bytes that a process and its descendants hold in memory."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just ended
        return 0
    return own + sum(resident(child) for children in lists for child in children.split())


@contextmanager
def metered():
    """Gives `seconds` by the clock, `cpu` of the children that have ended, and the peak `gib`."""
    usage, ended = SimpleNamespace(gib=0), threading.Event()

    def watch():
        while not ended.wait(SAMPLE_SECONDS):
            usage.gib = max(usage.gib, resident(os.getpid()) / 2**30)

    start, before = time.monotonic(), os.times()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield usage
    finally:
        ended.set()
    usage.seconds, usage.cpu = time.monotonic() - start, sum(os.times()[2:4]) - sum(before[2:4])


def minicc(*words):
    """What a whole command takes."""
    with metered() as usage:
        done = subprocess.run([sys.executable, "-m", "minicc", *words], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode(errors="replace"))
    return usage


def time_training(decision, paths, *options, model=None):
    with tempfile.TemporaryDirectory() as cache:
        words = *paths, *options, "--cache", cache, "-o", model or os.devnull
        usage = minicc("train", decision, *words)
    name = " ".join(("train", decision, *options))
    print(f"{name}: {usage.seconds:.0f} s, {usage.cpu:.0f} s of CPU, {usage.gib:.2f} GiB")
