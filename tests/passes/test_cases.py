"""Runs every case of the files tests/passes/*/PASS.ir. Their format:

    ;; case adding zero                 starts a case and names it
    ;; passes simplify dce              default: the name of the file
    ;; size                             as under -Os
    ;; run f(3, @table+4) = 7           interpreted before and after; the result is optional
    func @f(...) { ... }                the input
    ;; expect                           then the functions and globals that must come out

In place of `expect`: `;; unchanged`, or any of `;; has TEXT`, `;; lacks TEXT`, `;; count N TEXT`.
`minicc.testing` has the details. Run one file with `pytest tests/passes/test_cases.py -k gvn.ir`.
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
