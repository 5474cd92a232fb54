"""Helpers for testing a pass, whether it is built in or a plug-in.

    check(before, "simplify", expect=after, runs=[Run("f", (3, 4))])

runs the pass on IR text, verifies the result, compares it with the expected text, and runs the IR
before and after: high IR in the interpreter, and any other in the simulator. Selection and
allocation run where a pass needs them, or where they are named. `read_cases` reads such checks
from a file, and the method `check` of each case makes its test:

    ;; case adding zero                 starts a case and names it
    ;; passes simplify dce              default: the name of the file
    ;; size                             as under -Os
    ;; heuristic licm=always            as --heuristic
    ;; run f(3, @table+4) = 7           any number of these; the result is optional
    func @f(...) { ... }                the input
    ;; expect                           the functions and globals that follow must come out,
    func @f(...) { ... }                whatever their registers, blocks and slots are called

In place of `expect`, a case may say `;; unchanged`, or any number of `;; has TEXT`, `;; lacks TEXT`
and `;; count N TEXT`, which look for whole words in the output.
"""

from minicc.testing.cases import Case, read_cases
from minicc.testing.checks import (
    Run,
    Step,
    assert_matches,
    assert_same_behaviour,
    assert_same_on_machine,
    canonical,
    check,
    optimise,
    parse,
    run_pass,
)

__all__ = [
    "Case",
    "Run",
    "Step",
    "assert_matches",
    "assert_same_behaviour",
    "assert_same_on_machine",
    "canonical",
    "check",
    "optimise",
    "parse",
    "read_cases",
    "run_pass",
]
