"""Pragmas: flow facts, `pack` and `weak`. Any other is ignored, as C asks."""

from __future__ import annotations

import re

from minicc.errors import Loc
from minicc.frontend import syntax
from minicc.frontend import typed as t
from minicc.frontend.check.context import Context
from minicc.ir.facts import Restriction

_NUMBER = r"(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,19})[uUlL]{0,3}"
_NAME = r"[^\W\d][\w.$-]*"


def pragma(ctx: Context, node: syntax.Pragma) -> None:
    """Obey a pragma, or leave it waiting for the statement or function that it is about."""
    word, text = re.split(r"(?!\w)", node.text.strip(), maxsplit=1)
    if word in _HANDLERS:
        _HANDLERS[word](ctx, text.strip().rstrip(";").rstrip(), node.loc)


def _number(text: str) -> int:
    return int(text, 16 if text[:2].lower() == "0x" else 10)


def _loopbound(ctx: Context, text: str, loc: Loc) -> None:
    match = re.fullmatch(rf"(?:min\s+{_NUMBER}\s+)?max\s+{_NUMBER}", text)
    if match is None:
        ctx.error(loc, "malformed loopbound: expected 'loopbound min N max N', with numbers")
        return
    bound = t.Bound(loc, _number(match[1] or "0"), _number(match[2]))
    if bound.min > bound.max:
        ctx.error(loc, f"loopbound has min {bound.min} above max {bound.max}")
    elif ctx.body is None:
        warn_unused(ctx, bound)
    else:
        if ctx.body.bound:
            warn_unused(ctx, ctx.body.bound)
        ctx.body.bound = bound


def warn_unused(ctx: Context, bound: t.Bound) -> None:
    ctx.warn(bound.loc, "this loopbound is ignored: no loop follows it")


def _marker(ctx: Context, text: str, loc: Loc) -> None:
    if not re.fullmatch(_NAME, text):
        ctx.error(loc, "malformed marker: expected 'marker NAME'")
    elif ctx.body is None:
        ctx.error(loc, "a marker must stand before a statement, inside a function")
    else:
        ctx.body.markers.append(t.Marker(loc, text))


def _entrypoint(ctx: Context, text: str, loc: Loc) -> None:
    if text:
        ctx.error(loc, "malformed entrypoint: it takes no arguments")
    else:
        ctx.entrypoint = loc


def _flowrestriction(ctx: Context, text: str, loc: Loc) -> None:
    sides = re.split(r"(<=|>=|==?)", text)
    sums = [
        [re.fullmatch(rf"(?:{_NUMBER}\s*\*\s*)?({_NAME})", x.strip()) for x in side.split("+")]
        for side in sides[::2]
    ]
    if len(sums) != 2 or not all(sums[0] + sums[1]):
        ctx.error(loc, "malformed flowrestriction: expected the form '1*a + 2*b <= 10*c'")
        return
    factors: dict[str, int] = {}
    for sign, terms in zip((-1, 1) if sides[1] == ">=" else (1, -1), sums, strict=True):
        for term in filter(None, terms):
            factors[term[2]] = factors.get(term[2], 0) + sign * _number(term[1] or "1")
    relation = "=" if sides[1][0] == "=" else "<="
    ctx.restrictions.append(
        Restriction(tuple((factor, name) for name, factor in factors.items()), relation, loc)
    )


def _pack(ctx: Context, text: str, loc: Loc) -> None:
    match = re.fullmatch(
        r"\((?:(push|pop)(?:,([A-Za-z_]\w*))?(?:,(?=\d)|(?=\))))?(0|1|2|4|8|16)?\)",
        "".join(text.split()),
    )
    if match is None:
        ctx.warn(loc, "malformed '#pragma pack' is ignored")
        return
    action, name, size = match.groups()
    if action == "push":
        ctx.pack_stack.append((name, ctx.pack))
    if action == "pop":
        _pop_pack(ctx, name, loc)
    elif size or not action:
        ctx.pack = int(size or 0)


def _pop_pack(ctx: Context, name: str | None, loc: Loc) -> None:
    while ctx.pack_stack:
        pushed, ctx.pack = ctx.pack_stack.pop()
        if name is None or name == pushed:
            return
    ctx.warn(loc, "'#pragma pack(pop)' has no matching push")


def _weak(ctx: Context, text: str, loc: Loc) -> None:
    if text.isidentifier():
        ctx.weak_names.append(text)
    else:
        ctx.error(loc, "only '#pragma weak NAME' is supported; use the 'alias' attribute")


_HANDLERS = {
    "loopbound": _loopbound,
    "marker": _marker,
    "entrypoint": _entrypoint,
    "flowrestriction": _flowrestriction,
    "pack": _pack,
    "weak": _weak,
}
