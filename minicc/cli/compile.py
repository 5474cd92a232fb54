"""`minicc FILE...`: compile and link, or stop earlier."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import minicc
from minicc.cli.common import Invocation, compile_parser
from minicc.cli.main import COMMANDS
from minicc.errors import InputError, UsageError, suggestion
from minicc.files import write_bytes, write_text


def main(argv: list[str]) -> int:
    commands = "\n".join(f"  minicc {name:8}{what}" for name, what in COMMANDS.items())
    parser = compile_parser("minicc", f"Compile C to a TriCore ELF.\n\nother commands:\n{commands}")
    parser.add_argument("--version", action="version", version=f"minicc {minicc.__version__}")
    parser.add_argument("-o", metavar="OUT", dest="output", help="default: a.out")
    stop = parser.add_argument_group("where to stop")
    stop.add_argument("-E", action="store_true", help="preprocess")
    stop.add_argument("-S", action="store_true", help="write GNU assembler syntax")
    stop.add_argument("-c", action="store_true", help="write an object for each file")
    stop.add_argument("--emit", choices=("hir", "lir"), help="write the optimised high or low IR")
    call = Invocation(parser, argv)
    args = call.args
    _check_paths(args.files, args.output)
    if args.E or call.gcc.flags & {"-M", "-MM"}:
        _write(args.output, "".join(_preprocess(call, path) for path in args.files))
    elif args.emit:
        _write(args.output, _emit(call, args.emit))
    elif args.S or args.c:
        _each_file(call)
    else:
        output = args.output or "a.out"
        elf = minicc.write_elf(call.compile())
        _write_dependencies(call, [path for path in args.files if path.endswith(".c")], output)
        write_bytes(output, elf)
    return 0


def _check_paths(files: Sequence[str], output: str | None) -> None:
    if not os.path.exists(files[0]) and re.fullmatch(r"\w+", files[0]):
        raise UsageError(f"'{files[0]}' is no command and no file{suggestion(files[0], COMMANDS)}")
    for path in files if output and os.path.isfile(output) else ():
        if os.path.exists(path) and os.path.samefile(path, str(output)):
            raise UsageError(f"the output '{output}' would overwrite the input '{path}'")


def _write(output: str | None, text: str) -> None:
    if output in (None, "-"):
        sys.stdout.write(text)
    else:
        write_text(str(output), text)


def _preprocess(call: Invocation, path: str) -> str:
    from minicc.frontend.preprocessor import preprocess

    text = sys.stdin.read() if path == "-" else None
    source = preprocess(path, call.options.source_options(), text)
    for warning in source.warnings:
        call.warn(warning)
    flags = call.gcc.flags
    if flags & {"-M", "-MM"}:
        rule = _rule(call, Path(path).stem + ".o", [(path, False), *source.dependencies])
        for file in call.gcc.all("-MF")[-1:]:
            _write(file, rule)
            return ""
        return rule
    _write_dependencies(call, [path], call.args.output or Path(path).stem + ".o")
    return source.macro_text() if "-dM" in flags else source.text(line_markers="-P" not in flags)


def _emit(call: Invocation, ir: str) -> str:
    from minicc.build import Build, NoEntry
    from minicc.ir.text import format_module
    from minicc.passes.pipeline import SELECT

    try:
        build = Build(call.args.files, call.options)
    except NoEntry:
        build = Build(call.args.files, call.options._replace(warn=None), whole=False)
    build.follow_heuristics()
    build.pipeline.run(until=SELECT if ir == "hir" else None)
    call.show_times()
    return format_module(build.pipeline.ctx.module)


def _each_file(call: Invocation) -> None:
    args = call.args
    if args.output and len(args.files) > 1:
        raise UsageError("-o cannot name the output of several files with -c or -S")
    problems = []
    for path in args.files:
        output = args.output or Path(path).stem + (".s" if args.S else ".o")
        try:
            (_assembly if args.S else _object)(call, path, output)
        except InputError as error:
            problems += error.diagnostics
    call.show_times()
    if problems:
        raise InputError(problems)


def _assembly(call: Invocation, path: str, output: str) -> None:
    from minicc.build import Build
    from minicc.targets.tricore.listing import listing

    build = Build([path], call.options, whole=False)
    build.follow_heuristics()
    functions, ctx = build.assemble(), build.pipeline.ctx
    _write_dependencies(call, [path], output)
    _write(output, listing(functions.values(), ctx.module.globals.values(), ctx.near))


def _object(call: Invocation, path: str, output: str) -> None:
    from minicc.frontend.translate import translate
    from minicc.link.objects import write_object

    options = call.options
    if not path.endswith((".c", ".i")):
        raise UsageError(f"-c takes C files, which '{path}' is not")
    if options.hooks.after or options.hooks.ran or options.explain:
        raise UsageError("passes run at the link: give --explain, --print-after and kin there")
    options.chosen_passes()
    if options.heuristics:
        from minicc.build import advisors_for

        advisors_for(options)
    module, warnings, dependencies = translate(path, options.source_options())
    for warning in warnings:
        call.warn(warning)
    _write_dependencies(call, [path], output, dependencies)
    write_bytes(output, write_object(module, options))


def _write_dependencies(
    call: Invocation,
    sources: Sequence[str],
    output: str,
    known: Sequence[tuple[str, bool]] | None = None,
) -> None:
    if not sources or not call.gcc.flags & {"-MD", "-MMD"}:
        return
    from minicc.frontend.preprocessor import preprocess

    files = [(path, False) for path in sources]
    for path in sources:
        files += known or preprocess(path, call.options.source_options()).dependencies
    destination = (str(Path(output).with_suffix(".d")), *call.gcc.all("-MF"))[-1]
    _write(destination, _rule(call, output, files, len(sources)))


def _rule(
    call: Invocation, output: str, files: Sequence[tuple[str, bool]], sources: int = 1
) -> str:
    """A rule for make, whose first prerequisites are the sources."""

    def quoted(path: str) -> str:
        return re.sub(r"([ \t#])", r"\\\1", path).replace("$", "$$")

    with_system = bool(call.gcc.flags & {"-M", "-MD"})
    names = list(dict.fromkeys(quoted(path) for path, system in files if with_system or not system))
    targets = [*call.gcc.all("-MT"), *map(quoted, call.gcc.all("-MQ"))] or [quoted(output)]
    phony = names[sources:] if "-MP" in call.gcc.flags else []
    rule = " ".join(targets) + ": " + " \\\n ".join(names) + "\n"
    return rule + "".join(f"{name}:\n" for name in phony)
