"""The programs in tests/programs are right: GCC passes their checks, and so does their IR."""

import subprocess
from pathlib import Path

import pytest

from minicc.frontend.translate import translate
from minicc.ir.interpret import interpret
from minicc.ir.verify import verify_module

PROGRAMS = sorted((Path(__file__).parents[1] / "programs").glob("*.c"))
# The interpreter has no runtime, but it does trap on a misaligned or stray access.
SELF_CONTAINED = [path for path in PROGRAMS if path.stem != "builtins"]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_gcc_passes_its_checks(path, tmp_path):
    flags = ["-m32", "-msse2", "-mfpmath=sse", "-w"]
    subprocess.run(["gcc", *flags, path, "-lm"], cwd=tmp_path, check=True, timeout=120)
    assert subprocess.run([tmp_path / "a.out"], timeout=20, check=False).returncode == 0


@pytest.mark.parametrize("path", SELF_CONTAINED, ids=lambda path: path.stem)
def test_its_ir_passes_its_checks(path):
    module = translate(str(path)).module
    verify_module(module)
    assert interpret(module, "main").result == 0
