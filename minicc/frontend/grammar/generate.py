"""Builds c.json from c.lark. This is the only module that imports Lark; compiling does not."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import Any

from lark import Lark
from lark.grammar import Rule, Terminal
from lark.parsers.lalr_analysis import Shift

from minicc.frontend.grammar.tables import TABLES_PATH
from minicc.ir.graph import reachable

GRAMMAR_PATH = Path(TABLES_PATH).with_suffix(".lark")


def generate() -> str:
    """The text of c.json, which `tables` describes. It does not depend on Lark's own numbering."""
    lark = Lark(GRAMMAR_PATH.read_text(encoding="utf-8"), parser="lalr", lexer="basic")
    table = lark.parse_interactive("").parser_state.parse_conf.parse_table
    spelling = {terminal.name: f"'{terminal.pattern.value}'" for terminal in lark.terminals}
    rows = {
        state: {spelling.get(name, str(name)): action for name, action in row.items()}
        for state, row in table.states.items()
    }
    # Terminals sort first, so that each fits in a byte.
    symbols = sorted({name for row in rows.values() for name in row}, key=_symbol_order)
    rules = sorted(lark.rules, key=lambda rule: (str(rule.origin.name), rule.order))
    order = _breadth_first(rows, table.start_states["start"])
    states = {state: n for n, state in enumerate(order)}
    reductions = {rule: ~n for n, rule in enumerate(rules)}
    numbered = [
        {
            name: states[target] if action is Shift else reductions[target]
            for name, (action, target) in rows[state].items()
        }
        for state in order
    ]
    sections = {
        "symbols": [symbols],
        "rules": [_rule(rule, symbols, spelling) for rule in rules],
        "states": [_state(row, symbols) for row in numbered],
    }
    body = ",\n".join(f'"{key}":[\n{_lines(section)}\n]' for key, section in sections.items())
    return f"{{\n{body}\n}}\n"


def _symbol_order(name: str) -> tuple[bool, str]:
    return name[0].islower(), name


def _lines(items: Any) -> str:
    return ",\n".join(json.dumps(item, separators=(",", ":")) for item in items)


def _breadth_first(rows: dict[int, dict[str, Any]], start: int) -> list[int]:
    def successors(state: int) -> list[int]:
        return [target for _, (action, target) in sorted(rows[state].items()) if action is Shift]

    return list(reachable([start], successors))


def _rule(rule: Rule, symbols: list[str], spelling: dict[str, str]) -> list[Any]:
    length = len(rule.expansion)
    place, children = 0, []
    position = -length
    for missing in rule.options.empty_indices or [False] * length:
        if missing:
            children.append(0)
            continue
        symbol = rule.expansion[position]
        if (
            not isinstance(symbol, Terminal)
            or not symbol.filter_out
            or rule.options.keep_all_tokens
        ):
            children.append(position)
        elif not place and spelling[symbol.name] != "','":
            place = position
        position += 1
    if not rule.alias and len(children) > 1:
        raise ValueError(f"{rule} has several children, so it needs an alias")
    return [symbols.index(rule.origin.name), length, rule.alias or "", place, children]


def _state(row: dict[str, int], symbols: list[str]) -> list[Any]:
    if "NAME" in row:
        row.setdefault("TYPE_NAME", row["NAME"])
    counts = Counter(sorted(action for action in row.values() if action < 0))
    default = counts.most_common(1)[0][0] if counts else 0
    kept = sorted((name for name, action in row.items() if action != default), key=_symbol_order)
    return [default, [symbols.index(name) for name in kept], [row[name] for name in kept]]


if __name__ == "__main__":
    Path(TABLES_PATH).write_text(generate(), encoding="utf-8")
