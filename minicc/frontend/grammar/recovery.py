"""Wording a syntax error as GCC would, and finding where to go on after it."""

from __future__ import annotations

from minicc.frontend import lexer
from minicc.frontend.grammar.tables import Tables
from minicc.frontend.grammar.terminals import END, STANDARD_SPELLING
from minicc.frontend.lexer import Line, Token

# What to call the missing text: the first of these that the parser's state could take.
_EXPECTED = (
    ("primary", "expression"),
    ("member", "specifier-qualifier-list"),
    ("parameter", "declaration specifiers or '...'"),
    ("declarator", "identifier or '('"),
    ("type_name", "type name"),
    ("NAME", "identifier"),
    *((f"'{text}'",) * 2 for text in (";", ")", "]", "}", ":", "=", "while", "{", ",")),
    ("string", "string literal"),
    ("'('", "'('"),
)
TYPE_EXPECTED = tuple(dict(_EXPECTED)[name] for name in ("member", "parameter", "type_name"))

_KIND_NAMES = {
    lexer.NUMBER: "numeric constant",
    lexer.STRING: "string constant",
    lexer.CHARACTER: "character constant",
}


def expected_in(state: int, tables: Tables, found: Token) -> str:
    if found.kind is END and tables.target(state, "item"):
        return "declaration or statement"
    return next((words for name, words in _EXPECTED if tables.target(state, name)), "declaration")


def complaint(expected: str, found: Token) -> str:
    if found.kind is END:
        return f"expected {expected} at end of input"
    if found.text == "else" and expected == "expression":
        return "'else' without a previous 'if'"
    if found.kind is lexer.PUNCTUATOR:
        return f"expected {expected} before '{found.text}' token"
    return f"expected {expected} before " + _KIND_NAMES.get(found.kind, f"'{found.text}'")


def can_resume(state: int, tables: Tables) -> bool:
    """Whether a state lies between two declarations or statements of a list."""
    return any(tables.target(state, name) for name in ("item", "member", "external"))


def skip_construct(tokens: Line, error: int, opened: list[str]) -> int:
    """The index after the declaration or statement in which `error` lies.

    It ends with a `;` or a block, or before the `}` of the list that holds it. `opened` holds the
    tokens of its unfinished phrases.
    """
    braces = opened.count("{") + opened.count("<%")
    parentheses = opened.count("(") - opened.count(")")
    in_for = "for" in opened
    for index in range(error, len(tokens) - 1):
        text = STANDARD_SPELLING.get(tokens[index].text, tokens[index].text)
        braces += (text == "{") - (text == "}")
        parentheses += (text == "(") - (text == ")")
        if braces < 0:
            return index
        in_for = in_for or text == "for"
        in_header = in_for and parentheses > 0
        ended = not braces and (text == "}" or (text == ";" and not in_header))
        if ended and tokens[index + 1].text not in ("else", ",", ")"):
            return index + 1
    return len(tokens) - 1
