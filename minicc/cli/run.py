"""`minicc run`: simulate a program."""

from __future__ import annotations

import sys

from minicc.cli.common import Invocation, compile_parser, print_json
from minicc.cli.parser import count
from minicc.errors import Diagnostic


def main(argv: list[str]) -> int:
    parser = compile_parser("minicc run", "Simulate C files or one ELF, and exit as it does.")
    parser.add_argument("--json", action="store_true", help="print the output and the counts")
    parser.add_argument("--max-steps", type=count, metavar="N", help="stop after N instructions")
    parser.add_argument("--check-facts", action="store_true", help="stop if a flow fact is broken")
    call = Invocation(parser, argv)
    args = call.args
    image = call.image("facts")

    from minicc.targets.tricore.simulator import MAX_STEPS, simulate
    from minicc.wcet.facts import in_force

    facts = in_force(image, args.facts) if args.check_facts else None
    for warning in facts.warnings if facts else ():
        call.warn(warning)
    run = simulate(
        image,
        max_steps=args.max_steps or MAX_STEPS,
        check_facts=args.check_facts,
        facts=facts,
        on_output=None if args.json else _show,
    )
    if run.trap:
        print(Diagnostic("error", run.trap, run.trap_loc), file=sys.stderr)
    if args.json:
        print_json(
            {
                "exit": run.exit,
                "stdout": run.stdout.decode(errors="replace"),
                "instructions": run.instructions,
                "cycles": run.cycles,
                "entry": image.entry,
                "stack": run.stack,
                "trap": run.trap,
            }
        )
    return run.exit


def _show(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()
