"""Joins translation units into one module, resolving their symbols as a linker does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minicc.errors import Diagnostic, InputError
from minicc.ir.core import Addr, Function, Global, Module

_STRENGTH = {"weak": 0, "common": 1, "external": 2}


def definitions(module: Module) -> dict[str, Function | Global]:
    return {**module.functions, **module.globals}


def mentioned(module: Module) -> dict[str, None]:
    """The symbols that a module refers to."""
    operands = [arg for fn in module.functions.values() for i in fn.instrs() for arg in i.args]
    operands += [to for variable in module.globals.values() for _, to in variable.pointers]
    return dict.fromkeys(arg.name for arg in operands if type(arg) is Addr and not arg.local)


def merge(units: Sequence[Module], reserved: Iterable[str] = ()) -> Module:
    """The units are used up. A static is renamed if its name is taken, or `reserved`."""
    taken = set(reserved)
    for unit in units:
        defined = definitions(unit)
        taken.update(name for name, what in defined.items() if what.linkage != "internal")
        taken.update(name for name in mentioned(unit) if name not in defined)
    program = Module()
    problems: list[Diagnostic] = []
    for number, unit in enumerate(units, 1):
        statics = [name for name, what in definitions(unit).items() if what.linkage == "internal"]
        clashes = [name for name in statics if name in taken]
        taken.update(statics)
        names = {name: f"{name}.u{number}" for name in clashes}
        loops = {name: f"{name}.u{number}" for name in unit.loops if name in program.loops}
        rename(unit, names, loops)
        program.loops |= unit.loops
        program.restrictions += [r for r in unit.restrictions if r not in program.restrictions]
        for what in definitions(unit).values():
            problems += _define(program, what)
    if problems:
        raise InputError(problems)
    return program


def _define(program: Module, new: Function | Global) -> list[Diagnostic]:
    old = program.functions.get(new.name) or program.globals.get(new.name)
    if old:
        linkages = (old.linkage, new.linkage)
        if isinstance(old, Global) and isinstance(new, Global) and linkages == ("common",) * 2:
            new = old._replace(size=max(old.size, new.size), align=max(old.align, new.align))
        elif "weak" not in linkages and (old.linkage == new.linkage or type(old) is not type(new)):
            note = Diagnostic("note", "first defined here", old.loc)
            return [
                Diagnostic("error", f"multiple definition of '{new.name}'", new.loc, "", (note,))
            ]
        elif _STRENGTH[new.linkage] <= _STRENGTH[old.linkage]:
            return []
        program.functions.pop(new.name, None)
        program.globals.pop(new.name, None)
    if isinstance(new, Function):
        program.functions[new.name] = new
    else:
        program.globals[new.name] = new
    return []


def rename(module: Module, symbols: dict[str, str], loops: dict[str, str]) -> None:
    if not symbols and not loops:
        return

    def moved(address: Addr) -> Addr:
        new = None if address.local else symbols.get(address.name)
        return address._replace(name=new) if new else address

    for fn in module.functions.values():
        fn.name = symbols.get(fn.name, fn.name)
        for instr in fn.instrs():
            instr.args = [moved(arg) if type(arg) is Addr else arg for arg in instr.args]
            if instr.op == "mark" and instr.mark.kind != "count":
                instr.aux = instr.mark._replace(name=loops.get(instr.mark.name, instr.mark.name))
    module.functions = {fn.name: fn for fn in module.functions.values()}
    variables = [
        variable._replace(
            name=symbols.get(name, name),
            pointers=tuple((offset, moved(to)) for offset, to in variable.pointers),
        )
        for name, variable in module.globals.items()
    ]
    module.globals = {variable.name: variable for variable in variables}
    module.loops = {
        loops.get(name, name): fact._replace(function=symbols.get(fact.function, fact.function))
        for name, fact in module.loops.items()
    }


def number_calls(module: Module) -> None:
    """Give each source call the name by which inlining and the analyser will know it."""
    for fn in module.functions.values():
        calls = (instr for instr in fn.instrs() if instr.op == "call")
        for number, instr in enumerate(calls):
            instr.aux = instr.call._replace(site=(f"{fn.name}.{number}",))
