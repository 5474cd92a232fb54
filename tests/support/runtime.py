"""Build the runtime's test programs with the host's GCC."""

import subprocess
from pathlib import Path

import minicc.runtime

RUNTIME = Path(minicc.runtime.__file__).parent
PROGRAMS = Path(__file__).parents[1] / "runtime" / "programs"
# These print results, and must print the same with glibc as with minicc's runtime.
COMPARED = ("arithmetic", "exact", "printing", "reading", "strings")

GCC = ("gcc", "-m32", "-msse2", "-mfpmath=sse", "-fno-builtin", "-fno-strict-aliasing", "-no-pie")


def output(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, timeout=120)
    assert done.returncode == 0, f"{command}: {done.returncode}\n{done.stdout[-2000:]}{done.stderr}"
    return done.stdout.decode("latin-1")


def with_glibc(name, cases, folder):
    """What a program prints when it uses the host's library."""
    output(*GCC, "-w", f"-DCASES={cases}", PROGRAMS / f"{name}.c", "-lm", "-o", folder / "glibc")
    return output(folder / "glibc")


def differences(found, expected):
    """The first few pairs of lines that differ."""
    pairs = zip(found.split("\n"), expected.split("\n"), strict=False)
    return [(ours, theirs) for ours, theirs in pairs if ours != theirs][:5]
