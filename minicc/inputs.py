"""Reads the files of a program, whatever their kind, into one module."""

from __future__ import annotations

from collections.abc import Sequence

from minicc.errors import Diagnostic, InputError, Loc
from minicc.files import read_bytes, read_text
from minicc.ir.core import Module
from minicc.link.merge import definitions, mentioned, merge
from minicc.options import Options
from minicc.runtime.index import MEMBERS


def read_ir(path: str) -> Module:
    from minicc.ir.parse import parse_module
    from minicc.ir.verify import VerifyError, verify_module
    from minicc.targets.tricore.abi import REGISTERS
    from minicc.targets.tricore.lowir import LOW

    module = parse_module(read_text(path), path, REGISTERS)
    try:
        verify_module(module, LOW)
    except VerifyError as error:
        raise InputError(str(error), Loc(path)) from None
    return module


def read_program(
    paths: Sequence[str], options: Options
) -> tuple[Module, Options, list[Diagnostic]]:
    """The module, the options completed by those of its objects, and the warnings.

    An InputError holds the problems of all the files.
    """
    modules: list[Module] = []
    objects: list[tuple[bytes, str]] = []
    messages: list[Diagnostic] = []
    failed = False
    for path in paths:
        try:
            if path.endswith((".c", ".i", ".h")):
                from minicc.frontend.translate import translate

                module, warnings, _ = translate(path, options.source_options())
                modules.append(module)
                messages += warnings
            elif path.endswith(".ir"):
                modules.append(_high_ir(path))
            else:
                objects.append((_object_bytes(path), path))
        except InputError as error:
            messages += error.diagnostics
            failed = True
    if failed:
        raise InputError(messages)
    if objects:
        options, warnings = _add_objects(modules, objects, options)
        messages += warnings

    # The compiler and the runtime call routines of the runtime: a static must not hide one.
    return merge(modules, MEMBERS), options, messages


def _high_ir(path: str) -> Module:
    module = read_ir(path)
    if any(fn.stage != "high" for fn in module.functions.values()):
        raise InputError("only high IR can be linked; `minicc opt` takes low IR", Loc(path))
    return module


def _object_bytes(path: str) -> bytes:
    data = read_bytes(path)
    if path.endswith((".s", ".S", ".asm")):
        raise InputError("assembly source is not supported", Loc(path))
    if path.endswith((".cc", ".cpp", ".cxx", ".C")):
        raise InputError("C++ is not supported", Loc(path))
    return data


def _add_objects(
    modules: list[Module], files: list[tuple[bytes, str]], options: Options
) -> tuple[Options, list[Diagnostic]]:
    """Add every object, and those members of archives that define something missing."""
    from minicc.link.objects import ARCHIVE_MAGIC, inherit, read_archive, read_object

    units, offered = [], {}
    for data, path in files:
        if not data.startswith(ARCHIVE_MAGIC):
            units.append(read_object(data, path))
            continue
        for unit in read_archive(data, path):
            for name in _exported(unit.module):
                offered.setdefault(name, unit)
    modules += [unit.module for unit in units]
    defined = {name for module in modules for name in _exported(module)}
    wanted = [options.entry or "main", "main"]
    wanted += [name for module in modules if offered for name in _imported(module)]
    for name in wanted:
        if name not in defined and name in offered:
            units.append(offered[name])
            modules.append(offered[name].module)
            defined.update(_exported(modules[-1]))
            wanted += _imported(modules[-1])
    return inherit(options, units)


def _exported(module: Module) -> list[str]:
    return [name for name, what in definitions(module).items() if what.linkage != "internal"]


def _imported(module: Module) -> list[str]:
    defined = definitions(module)
    return [name for name in mentioned(module) if name not in defined]
