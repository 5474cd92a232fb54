"""Runs every case of the files tests/passes/*/PASS.ir, whose format docs/passes.md gives.

Run one file with `pytest tests/passes/test_cases.py -k gvn.ir`.
"""

from pathlib import Path

import pytest

from minicc.testing import read_cases

CASES = [
    pytest.param(case, id=f"{path.name}: {case.name}")
    for path in sorted(Path(__file__).parent.glob("*/*.ir"))
    for case in read_cases(path)
]


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    case.check()
